"""Hash the canonical forms of statements. Baselines store these hashes, so their inputs must never change."""

import hashlib
from collections.abc import Iterable
from functools import cache

from leanscaffold.model.report import Lock, Ref
from leanscaffold.status.constant_graph import ConstantGraph
from leanscaffold.util.graphs import EMPTY_SET, merge_sets, propagate_labels


def _hash_fields(*fields: str) -> str:
    return hashlib.sha256("".join(f"{len(field)}:{field}" for field in fields).encode()).hexdigest()


class LockHasher:
    """Computes locks from a `ConstantGraph`, whose nodes are constants.

    A declaration's hash refers to other declarations by name, so it changes only if that declaration is edited.
    The name of a generated constant, such as a matcher, depends on the rest of the file, so its content is inlined.
    """

    def __init__(self, graph: ConstantGraph) -> None:
        self._graph = graph
        # By node: the nodes that its canonical form uses, and the names of those that belong to a dependency.
        self._uses: list[list[int | str]] = [
            [
                use if isinstance(use, str) else graph.first_node_by_module[use[0]] + use[1]
                for use in constant.canonical_form.referenced_constants
            ]
            if constant.canonical_form
            else []
            for constant in graph.constants
        ]
        self._declared_nodes = {
            graph.first_node_by_module[name] + declaration.main_constant_index
            for name, module in graph.modules.items()
            for declaration in module.declarations
            if declaration.main_constant_index is not None and not declaration.is_excluded_from_report
        }
        edges = [[use for use in uses if isinstance(use, int)] for uses in self._uses]
        declared_uses = [frozenset(self._declared_nodes.intersection(used)) or EMPTY_SET for used in edges]
        self._reachable_definitions = propagate_labels(edges, declared_uses, merge_sets)
        digests = [frozenset(filter(None, map(self._get_package_constants_hash, used))) or EMPTY_SET for used in edges]
        self._reachable_package_hashes = propagate_labels(edges, digests, merge_sets)
        self._hash_declaration = cache(self._compute_declaration_hash)
        self._hash_definitions = cache(self._compute_definition_hashes)
        self._hash_digests = cache(lambda values: _hash_fields(*sorted(values)))

    def build_locks(self, nodes: Iterable[int]) -> dict[Ref, Lock]:
        """Return the lock of each of `nodes` that elaborated without an error."""
        locks = {}
        for node in nodes:
            if self._graph.constants[node].canonical_form and not self._graph.declaration_by_node[node].error:
                reachable = self._reachable_definitions[node]
                definition_hashes, definitions_hash = self._hash_definitions(
                    reachable - {node} if node in reachable else reachable
                )
                statement_hash = self._hash_declaration(node)
                indirect_dependency_hash = self._hash_digests(self._reachable_package_hashes[node])
                dependency_hash = _hash_fields(self._get_package_constants_hash(node), indirect_dependency_hash)
                digest = _hash_fields(statement_hash, definitions_hash)
                locks[self._get_ref(node)] = Lock(digest, statement_hash, definition_hashes, dependency_hash)
        return locks

    def _get_ref(self, node: int) -> Ref:
        return Ref(self._graph.declaration_by_node[node].file, self._graph.constants[node].name)

    def _get_package_constants_hash(self, node: int) -> str:
        canonical_form = self._graph.constants[node].canonical_form
        return canonical_form.package_constants_hash if canonical_form else ""

    def _compute_definition_hashes(self, nodes: frozenset[int]) -> tuple[frozendict[Ref, str], str]:
        """Return the hash of each of `nodes`, and one hash of them all."""
        hashes = frozendict(sorted((self._get_ref(node), self._hash_declaration(node)) for node in nodes))
        return hashes, _hash_fields(*sorted(_hash_fields(ref.name, digest) for ref, digest in hashes.items()))

    def _is_inlined(self, node: int) -> bool:
        """Return whether the name of `node` is ambiguous: generated, or private and so reusable in another file."""
        return node not in self._declared_nodes or self._graph.constants[node].private

    def _compute_declaration_hash(self, root: int) -> str:
        constants, hashes = self._graph.constants, dict[int, str]()
        stack, visited = [root], {root}
        while stack:
            node = stack[-1]
            inlined = (use for use in self._uses[node] if isinstance(use, int) and self._is_inlined(use))
            if (unvisited := next((use for use in inlined if use not in visited), None)) is not None:
                visited.add(unvisited)
                stack.append(unvisited)
                continue
            constant = constants[stack.pop()]
            references = [
                use if isinstance(use, str) else hashes.get(use) or constants[use].name for use in self._uses[node]
            ]
            # Only a definition is determined by its content: two constructors can have the same type.
            name = "" if constant.kind in ("def", "theorem") else constant.name
            hashes[node] = _hash_fields(
                name, constant.canonical_form.text if constant.canonical_form else "", *references
            )
        return hashes[root]
