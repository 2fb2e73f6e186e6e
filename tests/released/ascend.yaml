format: 1
name: ascend
default_engine: npu
engines:
  npu:
    kind: ascend
    clock: 1800 MHz
    generation: a2
    cores: 2
    launch_cycles: 9000
    ub: 192 KiB
    l1: 512 KiB
    l0a: 64 KiB
    l0b: 64 KiB
    l0c: 128 KiB
    queue: 32
    flag_latency_cycles: 2
    cross_core_latency_cycles: 200
    scalar:
      issue_cycles: 2
      access_cycles: 20
    cube:
      cycles_per_block: 1
      fp32_cycles_per_block: 2
      latency_cycles: 23
    vector:
      repeat: 256 B
      cycles_per_repeat:
        unary: [1, 1]
        binary: [2, 2]
        transcendental: [2, 4]
        divide: [4, 4]
        sum: [3, 7]
        extreme: [7, 7]
        gather: [12, 24]
      least_cycles: 3
      latency_cycles: 25
    paths:
      gm_to_ub:
        bytes_per_cycle: 126
        head_cycles: 193
        least_cycles: 216
      ub_to_gm:
        bytes_per_cycle: 73
        head_cycles: 88
        least_cycles: 151
      gm_to_l1:
        bytes_per_cycle: 174
        head_cycles: 206
        least_cycles: 1
      l1_to_gm:
        bytes_per_cycle: 73
        head_cycles: 88
        least_cycles: 151
      l1_to_l0a:
        bytes_per_cycle: 263
        head_cycles: 2
        least_cycles: 1
      l1_to_l0b:
        bytes_per_cycle: 132
        head_cycles: 2
        least_cycles: 1
      l0c_to_gm:
        bytes_per_cycle: 123
        head_cycles: 18
        least_cycles: 82
      l0c_to_l1:
        bytes_per_cycle: 128
        head_cycles: 2
        least_cycles: 1
    l2:
      size: 1 MiB
      bytes_per_cycle: 2640
      miss_bytes_per_cycle: 768
      ways: 16
      replacement: lru
dram:
  standard: HBM2e
  channels: 4
  clock: 1718 MHz
  ranks: 1
  bank_groups: 4
  banks_per_group: 4
  rows: null
  row: 1 KiB
  burst: 32 B
  dual_command_bus: true
  timing_cycles:
    burst: 2
    ccd_short: 2
    ccd_long: 4
    rtrs: 2
    cl: 25
    cwl: 9
    rcd: 25
    rcd_write: 21
    rp: 25
    ras: 59
    rtp: 9
    wr: 28
    rrd_short: 7
    rrd_long: 7
    faw: 26
    wtr_short: 11
    wtr_long: 14
    refi: 6701
    rfc: 602
    rfc_bank: 275
    ppd: 0
    aw32: 0
  refresh: all_bank
  address_mapping: [row, rank, bank, bank_group, column, channel]
  interleave: 256 B
  address_hash: mix
  page_policy: open
  scheduler: fr_fcfs
  read_queue: 64
  write_queue: 64
  command_queue: 8
  unified_queue: false
  latency: 30 ns
  capacity: 64 GiB
time_model:
  overhead: 696 ns
  scale: 1.042
  floor: 0 ps
  engine: null
energy:
  process_nm: 7
  mac:
    fp16: 0.72 pJ
    bf16: 0.59 pJ
    fp32: 1.69 pJ
    int8: 0.1 pJ
    tf32: 0.72 pJ
    fp8: 0.45 pJ
    fp64: 6 pJ
  integer_operation: 0.755 pJ
  special_operation: 6.76 pJ
  vector_operation: 0.38 pJ
  instruction: 30 pJ
  register_byte: 0.938 pJ
  crossbar_byte: 8 pJ
  sram:
    access: 0.859 pJ
    wire: 0.891 pJ
    fixed: {}
  dram:
    byte: 27.8 pJ
    activate_kib: 909 pJ
  static:
    board: 0 W
    sm: 436 mW
    pe: 0.328 mW
    sram_mib: 233 mW
    dram_rank: 41 mW
# The energy table is an estimate. With the sizes above it gives:
#   static power: 3.608 W
#   a byte of ub: 1.245 pJ
#   a byte of l0a: 1.082 pJ
#   a byte of l0b: 1.082 pJ
#   a byte of l0c: 1.174 pJ
#   a byte of l1: 1.489 pJ
#   a byte of l2: 1.489 pJ
# process_nm and dram.standard only choose the rates that a file leaves out.
