"""Walks over a graph of blocks or of functions, and its strongly connected components."""

import heapq
from collections.abc import Collection, Mapping

Graph = Mapping[int, Collection[int]]


def ordered_components(graph: Graph) -> list[list[int]]:
    """Each comes after all that lead to it, and otherwise in the order of the nodes' numbers."""
    members = _components(graph)
    first_of = {node: first for first, nodes in members.items() for node in nodes}
    leads_to = {
        first: {first_of[other] for node in nodes for other in graph[node]} - {first}
        for first, nodes in members.items()
    }
    awaited = dict.fromkeys(members, 0)
    for others in leads_to.values():
        for other in others:
            awaited[other] += 1
    ready, order = sorted(first for first, count in awaited.items() if not count), []
    while ready:
        first = heapq.heappop(ready)
        order.append(members[first])
        for other in leads_to[first]:
            awaited[other] -= 1
            if not awaited[other]:
                heapq.heappush(ready, other)
    return order


def is_cyclic(component: list[int], graph: Graph) -> bool:
    return len(component) > 1 or component[0] in graph[component[0]]


def reachable(graph: Graph, start: int, barred: Collection[int] = ()) -> set[int]:
    found, pending = {start}, [start]
    while pending:
        fresh = [node for node in graph[pending.pop()] if node not in found and node not in barred]
        found.update(fresh)
        pending += fresh
    return found


def _components(graph: Graph) -> dict[int, list[int]]:
    """By Kosaraju's method. The key is a component's lowest node."""
    backwards: dict[int, list[int]] = {node: [] for node in graph}
    for node, others in graph.items():
        for other in others:
            backwards[other].append(node)
    members: dict[int, list[int]] = {}
    placed: set[int] = set()
    for node in reversed(postorder(graph, graph)):
        if node not in placed:
            nodes = sorted(reachable(backwards, node, placed))
            placed.update(nodes)
            members[nodes[0]] = nodes
    return members


def postorder(graph: Graph, roots: Collection[int]) -> list[int]:
    """Of the nodes that these lead to. The highest successor is followed first."""
    order: list[int] = []
    seen: set[int] = set()
    path = [(-1, sorted(roots))]
    while path:
        left = path[-1][1]
        if not left:
            order.append(path.pop()[0])
        elif (node := left.pop()) not in seen:
            seen.add(node)
            path.append((node, sorted(graph[node])))
    return order[:-1]
