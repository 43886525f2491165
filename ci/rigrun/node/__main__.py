"""The node program's commands. Each imports only what it needs."""

import sys


def main() -> None:
    command, *arguments = sys.argv[1:]
    if command == "serve":
        from rigrun.node.agent import serve

        serve()
    elif command == "supervise":
        from rigrun.node.supervisor import supervise_script

        sys.exit(supervise_script(*arguments))
    elif command == "drive":
        from rigrun.node.detached.driver import drive

        drive()
    elif command == "relay":
        from rigrun.node.rank_relay import relay

        sys.exit(relay(arguments[0], arguments[1:]))
    elif command == "rank":
        from rigrun.node.rank import supervise_rank

        supervise_rank()
    elif command == "work":
        from rigrun.node.packing.worker import work

        sys.exit(work(*arguments))
    elif command == "shell":
        from rigrun.node.job_shell import open_shell

        sys.exit(open_shell(*arguments))
    elif command == "confine":
        from rigrun.node.children import confine

        sys.exit(confine(int(arguments[0]), arguments[1:]))
    elif command == "stacks":
        from rigrun.node.container_hangs import print_stacks

        print_stacks(*arguments)
    elif command == "build-venv":
        import runpy

        sys.argv[1:] = arguments
        runpy.run_module("rigrun.node.build_venv", run_name="__main__")
    elif command == "install-project":
        from rigrun.node import install_project

        install_project.main(*arguments)
    else:
        sys.exit(f"unknown command {command}")


if __name__ == "__main__":
    main()
