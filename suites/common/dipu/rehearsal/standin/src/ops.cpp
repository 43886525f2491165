// A stand-in for DIPU's operators, which need a device. Matrices are float32, row by row.
#include <algorithm>
#include <cmath>

extern "C" {

void matmul(const float* left, const float* right, float* out, long rows, long inner, long columns) {
  for (long row = 0; row < rows; ++row) {
    for (long column = 0; column < columns; ++column) {
      float sum = 0;
      for (long k = 0; k < inner; ++k) {
        sum += left[row * inner + k] * right[k * columns + column];
      }
      out[row * columns + column] = sum;
    }
  }
}

void relu(const float* in, float* out, long size) {
  for (long i = 0; i < size; ++i) {
    out[i] = in[i] < 0 ? 0 : in[i];
  }
}

void relu_backward(const float* in, const float* gradient, float* out, long size) {
  for (long i = 0; i < size; ++i) {
    out[i] = in[i] > 0 ? gradient[i] : 0;
  }
}

void softmax(const float* in, float* out, long rows, long columns) {
  for (long row = 0; row < rows; ++row, in += columns, out += columns) {
    const float largest = *std::max_element(in, in + columns);
    float sum = 0;
    for (long i = 0; i < columns; ++i) {
      sum += out[i] = std::exp(in[i] - largest);
    }
    for (long i = 0; i < columns; ++i) {
      out[i] /= sum;
    }
  }
}
}
