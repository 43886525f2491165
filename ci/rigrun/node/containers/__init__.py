"""The command lines of container engines. Each ends with bash, to which its arguments are added."""
