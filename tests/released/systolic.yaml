format: 1
name: systolic
default_engine: npu
engines:
  npu:
    kind: systolic
    clock: 1 GHz
    rows: 32
    columns: 32
    dataflow: ws
    arrays: 1
    overlap_weight_load: false
    stationary_ports: 1
    double_rate_dtypes: []
    skips_sparse_weights: true
    native_dtype: int8
    partial_sum: 4 B
    launch_cycles: 0
    input_buffer:
      size: 64 KiB
      banks: null
      word: 1 B
      ports: 1
      layout: row_major
    weight_buffer:
      size: 64 KiB
      banks: null
      word: 1 B
      ports: 1
      layout: row_major
    output_buffer:
      size: 256 KiB
      banks: null
      word: 1 B
      ports: 1
      layout: row_major
    global_buffer: null
    dma:
      memory: dram
      bytes_per_cycle: null
    vector:
      lanes: null
      latency_cycles: 4
    scheduler:
      swaps_operands: false
      tile_cycles: 0
      matrix_vector_cycles: null
dram:
  standard: DDR4
  channels: 1
  clock: 1600 MHz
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
    cl: 22
    cwl: 16
    rcd: 22
    rp: 22
    ras: 52
    rtp: 12
    wr: 24
    ccd_long: 8
    rrd_short: 4
    rrd_long: 8
    faw: 34
    wtr_short: 4
    wtr_long: 12
    refi: 12480
    rfc: 560
    rfc_bank: 560
    rcd_write: 22
    ppd: 0
    aw32: 0
  refresh: all_bank
  address_mapping: [row, rank, bank, column, bank_group, channel]
  interleave: 64 B
  address_hash: mix
  page_policy: open
  scheduler: fr_fcfs
  read_queue: 64
  write_queue: 64
  command_queue: 8
  unified_queue: false
  latency: 50 ns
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
#   static power: 1.593 W
#   a byte of input_buffer: 1.082 pJ
#   a byte of weight_buffer: 1.082 pJ
#   a byte of output_buffer: 1.304 pJ
# process_nm and dram.standard only choose the rates that a file leaves out.
