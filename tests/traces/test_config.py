"""A gpgpusim.config as an architecture. The one here describes an invented GPU."""

import pytest

import des_sim
from des_sim.cli.main import main
from des_sim.formats.arch_yaml import write_arch
from refusals import refusal
from traces.trace_text import GLOBAL, Line, issue_cycles, load, use

MAIN = """# An invented GPU.
-gpgpu_compute_capability_major 8
-gpgpu_compute_capability_minor 6
-gpgpu_n_clusters 3  # Of two SMs each.
-gpgpu_n_cores_per_cluster 2
-gpgpu_n_mem 3
-gpgpu_n_sub_partition_per_mchannel 2
-gpgpu_clock_domains 1000:1000:1000:2000.5
-gpgpu_kernel_launch_latency 700
-gpgpu_shader_core_pipeline 1024:32
-gpgpu_shader_registers 32768
-gpgpu_num_sched_per_core 2
-gpgpu_scheduler lrr
-gpgpu_num_sp_units 2
-gpgpu_num_sfu_units 2
-gpgpu_adaptive_cache_config
-gpgpu_unified_l1d_size 64
-gpgpu_shmem_option 0,16,48
-gpgpu_shmem_size 49152
-gpgpu_shmem_num_banks 32
-gpgpu_smem_latency 17
-gpgpu_l1_latency 23
-gpgpu_l2_rop_latency 141
-gpgpu_cache:dl1 S:4:128:64,L:T:m:L:L,A:100:8,16:0,32
-gpgpu_cache:dl2 S:16:128:8,L:B:m:L:P,A:50:4,32:0,32
-gpgpu_dram_buswidth 2
-gpgpu_dram_burst_length 16
-dram_data_command_freq_ratio 4
-gpgpu_dram_timing_opt "nbk=8:CCD=4:RRD=9:RCD=20:RAS=40:RP=21:RC=61:
                        CL=22:WL=7:CDLR=8:WR=19:nbkgrp=2:CCDL=5:RTPL=4"
-visualizer_enabled 0
-gpgpu_runtime_stat 500
"""
TRACE = """-trace_opcode_latency_initiation_sp 3,2
-trace_opcode_latency_initiation_sfu 30,8
-specialized_unit_3 1,2,24,4,4,TENSOR
-trace_opcode_latency_initiation_spec_op_3 24,16
"""


@pytest.fixture
def config(write):
    write("toy/trace.config", TRACE)
    return write("toy/gpgpusim.config", MAIN)


def test_the_organisation(config):
    arch = des_sim.load_arch(config)
    gpu, dram = arch.engines["gpu"], arch.dram
    assert (arch.name, gpu.sms, gpu.sm_version, gpu.launch_cycles) == ("toy", 6, 86, 700)
    assert (gpu.l1.size_bytes, gpu.l2.size_bytes) == (64 * 1024, 3 * 2 * 16 * 128 * 8)
    assert gpu.shared_memory.carveouts_bytes == (0, 16 * 1024, 48 * 1024)
    assert (dram.bank_groups, dram.banks_per_group, dram.timing_cycles["cl"]) == (2, 4, 22)
    assert dram.peak_bytes_per_second == 3 * 2 * 4 * 2000.5e6


@pytest.mark.parametrize(
    ("line", "cycles"),
    [
        (Line("FFMA", "R2 = R2"), 3 + 5),
        (Line("MUFU", "R2 = R2"), 30 + 5),
        (Line("HMMA.16816.F32", "R2 = R8 R12 R2"), 24 + 5),
        (Line("IMMA.16832.S8.S8", "R2 = R8 R12 R2"), 24 + 5),
        (load("R2", 0, opcode="LDS"), 17 + 5),
        (load("R2", GLOBAL, 0), 23 + 4),
        (load("R2", GLOBAL, 0, "LDG.E.STRONG.GPU"), 141 + 12),
    ],
)
def test_dependent_instructions_are_spaced_as_in_accel_sim(config, line, cycles):
    issued = issue_cycles([line, line, use("R2")], arch=des_sim.load_arch(config))[0]
    assert issued[2] - issued[1] == cycles


@pytest.mark.parametrize(
    "source", ["toy", "toy/trace.config", "joined/gpgpusim.config", "mine.yaml"]
)
def test_other_ways_to_name_it(config, write, source):
    write("joined/gpgpusim.config", (MAIN + TRACE).replace("\n", "\r\n").encode("utf-16"))
    write("mine.yaml", f"extends: {config}")
    arch = des_sim.load_arch(source)
    assert arch.engines == des_sim.load_arch(config).engines
    assert len(arch.warnings) == 1


def test_overrides_apply_and_the_result_loads_again(config):
    arch = des_sim.load_arch(config, {"engines.gpu.sms": 2})
    assert arch.engines["gpu"].sms == 2
    assert des_sim.load_arch(write_arch(arch)) == arch


def test_options_with_no_effect_are_listed_once(config, capsys):
    assert main(["run", config, "vector_add"]) == 0
    warnings = [line for line in capsys.readouterr().err.splitlines() if "warning" in line]
    unused = "-visualizer_enabled -gpgpu_runtime_stat"
    assert warnings == [f"warning: {config}: these options have no effect here: {unused}"]


def test_without_a_trace_config_it_says_so(write):
    assert "no trace.config" in des_sim.load_arch(write("gpgpusim.config", MAIN)).warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("clusters 3", "clusters three", "-gpgpu_n_clusters: expected a whole number"),
        ("clusters 3", "clusters 0", "engines.gpu.sms: 0 is out of range"),
        ("clusters 3", "clusters 3 4", "expected an option, found '4'"),
        (":1000:2000.5", "", "expected CORE:NETWORK:L2:DRAM"),
        ("S:16:128:8,", "S:16:128,", "-gpgpu_cache:dl2: expected TYPE:SETS:LINE:WAYS"),
        ("1024:32", "1024:64", "a warp has 32 threads"),
        ("scheduler lrr", "scheduler fancy", "Use one of lrr, gto"),
        ("RCD=20", "RDC=20", "has no RCD"),
        ('"nbk', 'nbk"', "a quote is never closed"),
    ],
)
def test_a_bad_option_is_named_with_its_line(config, write, old, new, message):
    error = refusal(des_sim.load_arch, write(config, MAIN.replace(old, new)))
    line = MAIN[: MAIN.index(old)].count("\n") + 1
    assert error.startswith(f"{config}:{line}: ")
    assert message in error


def test_a_misspelt_option_that_is_needed(config, write):
    error = refusal(des_sim.load_arch, write(config, MAIN.replace("n_clusters", "n_clustres")))
    assert "-gpgpu_n_clusters: is missing" in error
    assert "gpgpu_n_clustres" in error
