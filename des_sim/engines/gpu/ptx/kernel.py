"""A kernel of PTX, made ready for one GPU."""

import numpy as np

from des_sim.engines.gpu.footprint import Footprint
from des_sim.engines.gpu.ptx.assembling.assemble import assemble
from des_sim.engines.gpu.ptx.assembling.predication import predicate
from des_sim.engines.gpu.ptx.decoding.code import lay_out
from des_sim.engines.gpu.ptx.matrix import wmma
from des_sim.engines.gpu.ptx.program import Program
from des_sim.engines.gpu.ptx.running.execution import Task
from des_sim.engines.gpu.ptx.running.shape import Shape
from des_sim.engines.gpu.ptx.running.source import ExecutedBlocks
from des_sim.engines.gpu.spec import AMPERE_SM_VERSION, MAX_REGISTERS_PER_THREAD, GpuSpec
from des_sim.engines.gpu.streams.decode import decode
from des_sim.engines.gpu.streams.encoder import Encoder
from des_sim.engines.gpu.streams.source import StreamedKernel
from des_sim.inputs.errors import InputError
from des_sim.memory.global_memory import GlobalMemory
from des_sim.workload.launches import Races

__all__ = ["PtxKernel", "Shape"]

# For a whole block, since barriers may make all its warps run for ever in step.
_DEFAULT_WORK_LIMIT = 100_000_000
_NO_LIMIT = 2**63 - 1


class PtxKernel:
    def __init__(
        self,
        program: Program,
        gpu: GpuSpec,
        *,
        registers_per_thread: int | None = None,
        register_limit: int = MAX_REGISTERS_PER_THREAD,
    ) -> None:
        """Raises InputError for what is not supported. Registers are estimated unless given."""
        sm_version = gpu.sm_version or AMPERE_SM_VERSION
        self.program, self._gpu = predicate(wmma.expand(program), sm_version), gpu
        assembly = assemble(self.program, sm_version, register_limit)
        self.code = lay_out(self.program, assembly)
        self.registers_per_thread = registers_per_thread or assembly.registers_per_thread
        self._check_units()

    def footprint(self, shape: Shape) -> Footprint:
        return Footprint(
            warps=shape.warps,
            registers_per_thread=self.registers_per_thread,
            shared_bytes=self.program.static_shared_bytes + shape.shared_bytes,
        )

    def launch(
        self,
        shape: Shape,
        parameters: bytes,
        memory: GlobalMemory,
        encoder: Encoder,
        *,
        instruction_limit: int | None = None,
        races: Races = Races.FAULT,
    ) -> StreamedKernel:
        """It takes the encoder over, so the kernel before must have run."""
        gpu, footprint = self._gpu, self.footprint(shape)
        task = Task(
            program=self.program,
            code=self.code,
            shape=shape,
            parameters=parameters,
            sms=gpu.sms,
            wave_blocks=gpu.sms * footprint.blocks_per_sm(gpu),
            instruction_limit=instruction_limit or _DEFAULT_WORK_LIMIT,
            work_limit=_NO_LIMIT if instruction_limit else _DEFAULT_WORK_LIMIT,
        )
        location = self.code.statements[self.code.entry_pc].origin.location
        source = ExecutedBlocks(task, memory, encoder, races)
        return StreamedKernel(
            name=self.program.name,
            footprint=footprint,
            grid=shape.grid,
            blocks=shape.blocks,
            sm_version=None,
            encoder=encoder,
            source=source,
            instruction_cycles=np.zeros(encoder.state["instructions"][0], np.int64),
            origins={key.partition(".")[0]: location for key in footprint.demands(gpu)},
        )

    def _check_units(self) -> None:
        pairs = zip(self.code.machine[::-1], self.code.pcs_of_machine[::-1].tolist(), strict=True)
        for opcode, pc in {each.opcode: pc for each, pc in pairs}.items():
            try:
                decode(self._gpu, opcode)
            except InputError as error:
                statement = self.code.statements[pc]
                error.field, error.location = statement.mnemonic, statement.origin.location
                raise
