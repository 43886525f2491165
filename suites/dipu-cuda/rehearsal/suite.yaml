extends: ../../common/dipu/rehearsal/suite.yaml
