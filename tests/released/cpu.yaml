format: 1
name: cpu
default_engine: cpu
engines:
  cpu:
    kind: cpu
    clock: 2400 MHz
    cores: 20
    line: 64 B
    core:
      flops_per_cycle:
        fp32:
          total: 64.0
          add: null
          mul: null
        fp64:
          total: 32.0
          add: null
          mul: null
      fma: true
      vector: 64 B
      load_bytes_per_cycle: 128.0
      store_bytes_per_cycle: 64.0
      add_latency_cycles: 4.0
      mul_latency_cycles: 4.0
      div_latency_cycles: 14.0
      div_cycles: 2.0
    caches:
      L1:
        size: 32 KiB
        ways: 8
        replacement: lru
        write_allocate: true
        write_back: true
        shared: false
        takes_victims: false
        takes_fills: true
        bytes_per_cycle: null
        full_duplex: false
        overlaps: false
      L2:
        size: 1 MiB
        ways: 16
        replacement: lru
        write_allocate: true
        write_back: true
        shared: false
        takes_victims: false
        takes_fills: true
        bytes_per_cycle: 64.0
        full_duplex: false
        overlaps: false
      L3:
        size: 28160 KiB
        ways: 11
        replacement: lru
        write_allocate: false
        write_back: true
        shared: true
        takes_victims: true
        takes_fills: false
        bytes_per_cycle: 16.0
        full_duplex: true
        overlaps: false
    memory:
      overlaps: false
      full_duplex: false
      bytes_per_cycle: null
      load_penalty_cycles: 0
      store_penalty_cycles: 0
      lines_in_flight: 20
      share_of_peak: 0.85
      core_gb_s: 13.0
    benchmarks:
      kernels: {}
      gb_s: {}
dram:
  standard: DDR4
  channels: 6
  clock: 1333 MHz
  ranks: 2
  bank_groups: 4
  banks_per_group: 4
  rows: null
  row: 8 KiB
  burst: 64 B
  dual_command_bus: false
  timing_cycles:
    burst: 4
    ccd_short: 4
    rtrs: 1
    cl: 19
    cwl: 14
    rcd: 19
    rp: 19
    ras: 44
    rtp: 10
    wr: 20
    ccd_long: 7
    rrd_short: 4
    rrd_long: 7
    faw: 29
    wtr_short: 4
    wtr_long: 10
    refi: 10398
    rfc: 467
    rfc_bank: 467
    rcd_write: 19
    ppd: 0
    aw32: 0
  refresh: all_bank
  address_mapping: [row, rank, bank, column, bank_group, channel]
  interleave: 256 B
  address_hash: mix
  page_policy: open
  scheduler: fr_fcfs
  read_queue: 64
  write_queue: 64
  command_queue: 8
  unified_queue: false
  latency: 30 ns
  capacity: null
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
    byte: 162.5 pJ
    activate_kib: 529 pJ
  static:
    board: 0 W
    sm: 436 mW
    pe: 0.328 mW
    sram_mib: 233 mW
    dram_rank: 585 mW
# The energy table is an estimate. With the sizes above it gives:
#   static power: 7.02 W
# process_nm and dram.standard only choose the rates that a file leaves out.
