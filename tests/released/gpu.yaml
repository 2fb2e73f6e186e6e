format: 1
name: gpu
default_engine: gpu
engines:
  gpu:
    kind: gpu
    clock: 1132 MHz
    sms: 2
    sm_version: 70
    launch_cycles: 5000
    dispatch_latency_cycles: 80
    sub_cores_per_sm: 4
    warp_scheduler: lrr
    threads_per_sm: 2048
    blocks_per_sm: 32
    registers_per_sm: 65536
    register_granule: 8
    barrier_latency_cycles: 22
    tensor_cores_per_sm: 8
    tensor_core:
      macs_per_cycle: 64
      latency_cycles: 9
      sustained: 0.935
      rates:
        bf16: 0.0
        tf32: 0.0
        fp64: 0.0
        fp8: 0.0
        int8: 0.0
        int4: 0.0
        int1: 0.0
    pipes:
      fp32:
        lanes: 64
        latency_cycles: 4
      fp16:
        lanes: 64
        latency_cycles: 6
      fp64:
        lanes: 32
        latency_cycles: 8
      integer:
        lanes: 64
        latency_cycles: 4
      special:
        lanes: 16
        latency_cycles: 21
      branch:
        lanes: 32
        latency_cycles: 4
      uniform: null
      texture:
        lanes: 32
        latency_cycles: 200
    load_store:
      lanes: 32
      queue: 8
      store_bytes_per_cycle: null
      cache_global_memory: true
      miss_latency_cycles: null
      bypass_latency_cycles: null
    shared_memory:
      size: 96 KiB
      banks: 32
      word: 4 B
      latency_cycles: 27
      carveouts: [0 B, 8 KiB, 16 KiB, 32 KiB, 64 KiB, 96 KiB]
    l1:
      size: 128 KiB
      ways: 16
      line: 128 B
      sector: 32 B
      latency_cycles: 33
      miss_registers: 512
      misses_per_sector: null
      replacement: lru
      set_hash: mix
      write_policy: write_through
      write_allocate: true
    crossbar:
      link_latency_cycles: 40
      port_bytes_per_cycle: 64
      buffer_messages: 16
    l2:
      size: 384 KiB
      ways: 24
      line: 128 B
      sector: 32 B
      latency_cycles: 18
      miss_registers: 192
      misses_per_sector: null
      replacement: lru
      set_hash: mix
      write_policy: write_back
      write_allocate: true
      slices_per_channel: 2
      slice_bytes_per_cycle: 32
    library:
      gemm: {}
      conv: {}
    traces:
      decoding: hardware
      copy_address_bits: 64
dram:
  standard: HBM2
  channels: 2
  clock: 850 MHz
  ranks: 1
  bank_groups: 4
  banks_per_group: 4
  rows: null
  row: 2 KiB
  burst: 32 B
  dual_command_bus: true
  timing_cycles:
    burst: 1
    cl: 12
    cwl: 2
    rcd: 12
    rp: 12
    ras: 28
    rtp: 3
    wr: 10
    ccd_short: 1
    ccd_long: 2
    rrd_short: 3
    rrd_long: 3
    wtr_short: 3
    wtr_long: 3
    rtrs: 1
    faw: 14
    refi: 3315
    rfc: 298
    rfc_bank: 136
    rcd_write: 12
    ppd: 0
    aw32: 0
  refresh: per_bank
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
  capacity: 32 GiB
energy:
  process_nm: 12
  mac:
    fp16: 0.966 pJ
    bf16: 0.783 pJ
    fp32: 2.26 pJ
    int8: 0.137 pJ
    tf32: 0.966 pJ
    fp8: 0.583 pJ
    fp64: 8.05 pJ
  integer_operation: 0.938 pJ
  special_operation: 9.03 pJ
  vector_operation: 0.488 pJ
  instruction: 32.6 pJ
  register_byte: 1.02 pJ
  crossbar_byte: 8 pJ
  sram:
    access: 0.818 pJ
    wire: 2.28 pJ
    fixed: {}
  dram:
    byte: 27.8 pJ
    activate_kib: 909 pJ
  static:
    board: 0 W
    sm: 436 mW
    pe: 0.328 mW
    sram_mib: 233 mW
    dram_rank: 82 mW
# The energy table is an estimate. With the sizes above it gives:
#   static power: 1.182 W
#   a byte of l1: 1.624 pJ
#   a byte of l2: 1.516 pJ
# process_nm and dram.standard only choose the rates that a file leaves out.
