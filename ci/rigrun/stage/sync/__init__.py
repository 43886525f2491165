"""Puts trees on a host."""

from pathlib import Path

from rigrun.errors import UserError
from rigrun.hosts.host import Host
from rigrun.hosts.shell import compose
from rigrun.stage.store import Tree


def send_tree(host: Host, root: str, tree: Tree) -> Tree:
    [[trees, partial]] = host.ask(compose("stage/open_tree.sh", root=root, key=tree.key))
    path = f"{trees}/{tree.key}"
    if partial:
        done = host.rsync(["-rlpt", f"{tree.path}/", host.address(f"{trees}/{partial}/")])
        if done.status:
            raise UserError(f"cluster '{host.name}': {done.complaint}")
        host.ask(compose("stage/land_tree.sh", partial=f"{trees}/{partial}", path=path))
    return Tree(tree.key, Path(path))
