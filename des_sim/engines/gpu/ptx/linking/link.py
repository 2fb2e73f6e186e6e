"""The passes from a module to a program."""

from collections.abc import Mapping

from des_sim.engines.gpu.ptx.linking import blocks
from des_sim.engines.gpu.ptx.linking.call_graph import CallGraph
from des_sim.engines.gpu.ptx.linking.calls import lower_calls
from des_sim.engines.gpu.ptx.linking.layout import Layout
from des_sim.engines.gpu.ptx.linking.rewriting import Rewriter
from des_sim.engines.gpu.ptx.linking.variables import function_addresses
from des_sim.engines.gpu.ptx.program import Program
from des_sim.engines.gpu.ptx.syntax import Function, Module


def link(module: Module, kernel: Function, addresses: Mapping[str, int]) -> Program:
    """`addresses` has those of the module's device variables. Raises InputError."""
    graph, pointers = CallGraph(module, kernel), function_addresses(module)
    layout, bodies = Layout(module, graph, addresses), {}
    for function in graph.functions:
        rewriter = Rewriter(function, graph, layout, pointers)
        bodies[function] = blocks.split(rewriter.rewrite(), rewriter.writer)
    joined = blocks.connected(lower_calls(graph, bodies))
    return Program(
        name=kernel.name,
        blocks=tuple(joined),
        entry=[block.label for block in joined].index(bodies[kernel][0].label),
        parameters=layout.parameters,
        static_shared_bytes=layout.static_shared_bytes,
        local_bytes=layout.local_bytes,
        shared_variables=layout.shared_variables(),
    )
