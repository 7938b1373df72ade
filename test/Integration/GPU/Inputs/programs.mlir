// The programs of compare_targets.py.

func.func @product(%a: tensor<?x37xf32>, %b: tensor<150x37xf32>) -> tensor<?x150xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %a, %c0 : tensor<?x37xf32>
  %empty = tensor.empty(%rows) : tensor<?x150xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x150xf32>) -> tensor<?x150xf32>
  %0 = linalg.matmul
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
      ins(%a, %b : tensor<?x37xf32>, tensor<150x37xf32>) outs(%zeros : tensor<?x150xf32>) -> tensor<?x150xf32>
  return %0 : tensor<?x150xf32>
}

func.func @batched_product(%a: tensor<40x70x19xf32>, %b: tensor<40x19x65xf32>) -> tensor<40x70x65xf32> {
  %zeros = arith.constant dense<0.0> : tensor<40x70x65xf32>
  %0 = linalg.batch_matmul ins(%a, %b : tensor<40x70x19xf32>, tensor<40x19x65xf32>)
      outs(%zeros : tensor<40x70x65xf32>) -> tensor<40x70x65xf32>
  return %0 : tensor<40x70x65xf32>
}

func.func @sums(%x: tensor<?x7x5xf32>) -> (tensor<5xf32>, tensor<7xf32>) {
  %0 = spool.bias_add_grad NHWC %x : tensor<?x7x5xf32> -> tensor<5xf32>
  %1 = spool.bias_add_grad NCHW %x : tensor<?x7x5xf32> -> tensor<7xf32>
  return %0, %1 : tensor<5xf32>, tensor<7xf32>
}

// The rows meet only in a total that the loop does not read.
func.func @rows(%start: tensor<6x40xf32>, %weights: tensor<40x40xf32>, %count: tensor<i64>)
    -> (tensor<6x40xf32>, tensor<40xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : tensor<6x40xf32>
  %none = arith.constant dense<0.0> : tensor<40xf32>
  %number = tensor.extract %count[] : tensor<i64>
  %steps = arith.index_cast %number : i64 to index
  %0:2 = scf.for %t = %c0 to %steps step %c1 iter_args(%state = %start, %total = %none)
      -> (tensor<6x40xf32>, tensor<40xf32>) {
    %mixed = linalg.matmul ins(%state, %weights : tensor<6x40xf32>, tensor<40x40xf32>)
        outs(%zeros : tensor<6x40xf32>) -> tensor<6x40xf32>
    %next = math.tanh %mixed : tensor<6x40xf32>
    %more = linalg.reduce { arith.addf } ins(%next : tensor<6x40xf32>) outs(%total : tensor<40xf32>) dimensions = [0]
    scf.yield %next, %more : tensor<6x40xf32>, tensor<40xf32>
  }
  return %0#0, %0#1 : tensor<6x40xf32>, tensor<40xf32>
}

// Only a part of the weights fits on chip.
func.func @large_weights(%start: tensor<1x300xf32>, %weights: tensor<300x300xf32>) -> tensor<1x300xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zeros = arith.constant dense<0.0> : tensor<1x300xf32>
  %0 = scf.for %t = %c0 to %c4 step %c1 iter_args(%state = %start) -> tensor<1x300xf32> {
    %mixed = linalg.matmul ins(%state, %weights : tensor<1x300xf32>, tensor<300x300xf32>)
        outs(%zeros : tensor<1x300xf32>) -> tensor<1x300xf32>
    %next = math.tanh %mixed : tensor<1x300xf32>
    scf.yield %next : tensor<1x300xf32>
  }
  return %0 : tensor<1x300xf32>
}

func.func @lookup(%table: tensor<5x8x40xf32>, %picks: tensor<4xi64>) -> tensor<8x40xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %zeros = arith.constant dense<0.0> : tensor<8x40xf32>
  %0 = scf.for %t = %c0 to %c4 step %c1 iter_args(%total = %zeros) -> tensor<8x40xf32> {
    %number = tensor.extract %picks[%t] : tensor<4xi64>
    %pick = arith.index_cast %number : i64 to index
    %exists = arith.cmpi ult, %pick, %c5 : index
    spool.check %exists, OutOfRange, "step {} picks {}"(%t, %number : index, i64) loc("picker")
    %row = tensor.extract_slice %table[%pick, 0, 0] [1, 8, 40] [1, 1, 1] : tensor<5x8x40xf32> to tensor<8x40xf32>
    %more = arith.addf %total, %row : tensor<8x40xf32>
    scf.yield %more : tensor<8x40xf32>
  }
  return %0 : tensor<8x40xf32>
}

func.func @count_down(%start: tensor<40xf32>) -> (tensor<40xf32>, tensor<i32>) {
  %c0 = arith.constant 0 : index
  %none = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %zero = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<40xf32>
  %0:2 = scf.while (%state = %start, %count = %none) : (tensor<40xf32>, i32) -> (tensor<40xf32>, i32) {
    %first = tensor.extract %state[%c0] : tensor<40xf32>
    %goes = arith.cmpf ogt, %first, %zero : f32
    scf.condition(%goes) %state, %count : tensor<40xf32>, i32
  } do {
  ^bb0(%state: tensor<40xf32>, %count: i32):
    %next = arith.subf %state, %ones : tensor<40xf32>
    %more = arith.addi %count, %one : i32
    scf.yield %next, %more : tensor<40xf32>, i32
  }
  %steps = tensor.from_elements %0#1 : tensor<i32>
  return %0#0, %steps : tensor<40xf32>, tensor<i32>
}

// A step is too large for one group, but its scalar need not be read back.
func.func @running_loss(%x: tensor<6x800x800xf32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %zero = arith.constant 0.0 : f32
  %none = arith.constant dense<0.0> : tensor<f32>
  %0 = scf.for %t = %c0 to %c6 step %c1 iter_args(%loss = %zero) -> f32 {
    %row = tensor.extract_slice %x[%t, 0, 0] [1, 800, 800] [1, 1, 1] : tensor<6x800x800xf32> to tensor<800x800xf32>
    %squares = arith.mulf %row, %row : tensor<800x800xf32>
    %sum = linalg.reduce { arith.addf } ins(%squares : tensor<800x800xf32>) outs(%none : tensor<f32>) dimensions = [0, 1]
    %term = tensor.extract %sum[] : tensor<f32>
    %more = arith.addf %loss, %term : f32
    scf.yield %more : f32
  }
  %total = tensor.from_elements %0 : tensor<f32>
  return %total : tensor<f32>
}

func.func @scalar_steps(%x: tensor<800xf32>) -> tensor<800xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 800 : index
  %zero = arith.constant 0.0 : f32
  %halves = arith.constant dense<0.5> : tensor<800xf32>
  %half = arith.mulf %x, %halves : tensor<800xf32>
  %0:2 = scf.for %t = %c0 to %count step %c1 iter_args(%sums = %half, %sum = %zero) -> (tensor<800xf32>, f32) {
    %term = tensor.extract %sums[%t] : tensor<800xf32>
    %more = arith.addf %sum, %term : f32
    %next = tensor.insert %more into %sums[%t] : tensor<800xf32>
    scf.yield %next, %more : tensor<800xf32>, f32
  }
  %1 = arith.addf %0#0, %0#0 : tensor<800xf32>
  return %1 : tensor<800xf32>
}

// Keeps the states whose first element is a multiple of 3, over several rounds.
func.func @growing_list(%start: tensor<40xf32>, %most: tensor<i64>) -> tensor<?x40xf32> {
  %c0 = arith.constant 0 : index
  %c40 = arith.constant 40 : index
  %zero = arith.constant 0.0 : f32
  %three = arith.constant 3.0 : f32
  %ones = arith.constant dense<1.0> : tensor<40xf32>
  %number = tensor.extract %most[] : tensor<i64>
  %limit = arith.index_cast %number : i64 to index
  %empty = spool.list_empty %limit shape(%c40) : !spool.list<tensor<40xf32>>
  %0:2 = scf.while (%state = %start, %kept = %empty)
      : (tensor<40xf32>, !spool.list<tensor<40xf32>>) -> (tensor<40xf32>, !spool.list<tensor<40xf32>>) {
    %first = tensor.extract %state[%c0] : tensor<40xf32>
    %goes = arith.cmpf ogt, %first, %zero : f32
    scf.condition(%goes) %state, %kept : tensor<40xf32>, !spool.list<tensor<40xf32>>
  } do {
  ^bb0(%state: tensor<40xf32>, %kept: !spool.list<tensor<40xf32>>):
    %first = tensor.extract %state[%c0] : tensor<40xf32>
    %rest = arith.remf %first, %three : f32
    %keeps = arith.cmpf oeq, %rest, %zero : f32
    %more = scf.if %keeps -> !spool.list<tensor<40xf32>> {
      %pushed = spool.list_push %state, %kept : tensor<40xf32>, !spool.list<tensor<40xf32>> loc("keep")
      scf.yield %pushed : !spool.list<tensor<40xf32>>
    } else {
      scf.yield %kept : !spool.list<tensor<40xf32>>
    }
    %next = arith.subf %state, %ones : tensor<40xf32>
    scf.yield %next, %more : tensor<40xf32>, !spool.list<tensor<40xf32>>
  }
  %rows = spool.list_stack %0#1 : !spool.list<tensor<40xf32>> -> tensor<?x40xf32>
  return %rows : tensor<?x40xf32>
}

func.func @small_halves(%a: tensor<4xf16>, %b: tensor<4xf16>) -> (tensor<4xf16>, tensor<4xf16>) {
  %less = arith.cmpf olt, %a, %b : tensor<4xf16>
  %negated = arith.negf %a : tensor<4xf16>
  %chosen = arith.select %less, %negated, %b : tensor<4xi1>, tensor<4xf16>
  %sum = arith.addf %a, %b : tensor<4xf16>
  return %chosen, %sum : tensor<4xf16>, tensor<4xf16>
}

func.func @strides(%first: tensor<i32>, %end: tensor<i32>, %stride: tensor<i32>) -> tensor<8xi64> {
  %from = tensor.extract %first[] : tensor<i32>
  %to = tensor.extract %end[] : tensor<i32>
  %by = tensor.extract %stride[] : tensor<i32>
  %zeros = arith.constant dense<0> : tensor<8xi64>
  %0 = scf.for %t = %from to %to step %by iter_args(%total = %zeros) -> tensor<8xi64> : i32 {
    %wide = arith.extsi %t : i32 to i64
    %term = tensor.splat %wide : tensor<8xi64>
    %more = arith.addi %total, %term : tensor<8xi64>
    scf.yield %more : tensor<8xi64>
  }
  return %0 : tensor<8xi64>
}

func.func @long_count(%steps: tensor<i64>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = tensor.extract %steps[] : tensor<i64>
  %end = arith.index_cast %count : i64 to index
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %0 = scf.for %t = %c0 to %end step %c1 iter_args(%state = %ones) -> tensor<8xf32> {
    %next = math.tanh %state : tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  return %0 : tensor<8xf32>
}

// A cell with two gates, and as many weights as an LSTM of 256 units.
!state = tensor<32x384xf32>
!gates = tensor<32x768xf32>
func.func @gated(%start: !state, %weights: tensor<384x768xf32>, %steps: tensor<i64>) -> !state {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = tensor.extract %steps[] : tensor<i64>
  %end = arith.index_cast %count : i64 to index
  %zeros = arith.constant dense<0.0> : !gates
  %0 = scf.for %t = %c0 to %end step %c1 iter_args(%state = %start) -> !state {
    %gates = linalg.matmul ins(%state, %weights : !state, tensor<384x768xf32>) outs(%zeros : !gates) -> !gates
    %first = tensor.extract_slice %gates[0, 0] [32, 384] [1, 1] : !gates to !state
    %second = tensor.extract_slice %gates[0, 384] [32, 384] [1, 1] : !gates to !state
    %sum = arith.addf %first, %second : !state
    %next = math.tanh %sum : !state
    scf.yield %next : !state
  }
  return %0 : !state
}
