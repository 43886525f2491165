def test_llama3_8B_f16(evaluate):  # noqa: N802
    evaluate("llama3_8B_f16_torch")
