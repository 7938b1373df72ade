// Programs for test_gradient_rules.py. One whose name ends in _once has no second derivative.
!v = tensor<3xf64>
!m = tensor<4x3xf64>
!d = tensor<?xf64>
!rows = tensor<?x3xf64>
!square = tensor<3x3xf64>
!list = !spool.list<!v>
!ragged = !spool.list<!rows>
!array = !spool.array<!v>
#id = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @products(%x: !m) -> tensor<4x4xf64> {
  %x0 = tensor.empty() : tensor<3x4xf64>
  %t = linalg.transpose ins(%x : !m) outs(%x0 : tensor<3x4xf64>) permutation = [1, 0]
  %c0 = arith.constant 0 : index
  %s = tensor.extract %x[%c0, %c0] : !m
  %start = tensor.splat %s : tensor<4x4xf64>
  %y = linalg.matmul ins(%x, %t : !m, tensor<3x4xf64>) outs(%start : tensor<4x4xf64>) -> tensor<4x4xf64>
  return %y : tensor<4x4xf64>
}

func.func @reductions(%x: !m) -> tensor<4xf64> {
  %first = tensor.extract_slice %x[0, 0] [4, 1] [1, 1] : !m to tensor<4xf64>
  %start = math.cos %first : tensor<4xf64>
  %high = linalg.reduce { arith.maximumf } ins(%x : !m) outs(%start : tensor<4xf64>) dimensions = [1]
  %product = linalg.reduce { arith.mulf } ins(%x : !m) outs(%high : tensor<4xf64>) dimensions = [1]
  %low = linalg.reduce { arith.minimumf } ins(%x : !m) outs(%product : tensor<4xf64>) dimensions = [1]
  return %low : tensor<4xf64>
}

func.func @any_reduction(%x: !m) -> tensor<4xf64> {
  %start = arith.constant dense<0.5> : tensor<4xf64>
  %y = linalg.generic {indexing_maps = [#id, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !m) outs(%start : tensor<4xf64>) {
  ^bb0(%term: f64, %total: f64):
    %next = math.atan2 %total, %term : f64
    linalg.yield %next : f64
  } -> tensor<4xf64>
  return %y : tensor<4xf64>
}

func.func @convolution(%x: tensor<1x11x2xf64>) -> tensor<1x4x2xf64> {
  %taps = tensor.extract_slice %x[0, 0, 0] [1, 6, 2] [1, 1, 1] : tensor<1x11x2xf64> to tensor<6x2xf64>
  %filter = tensor.expand_shape %taps [[0, 1], [2]] output_shape [3, 2, 2] : tensor<6x2xf64> into tensor<3x2x2xf64>
  %zeros = arith.constant dense<0.0> : tensor<1x4x2xf64>
  %y = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<2> : tensor<1xi64>}
      ins(%x, %filter : tensor<1x11x2xf64>, tensor<3x2x2xf64>) outs(%zeros : tensor<1x4x2xf64>) -> tensor<1x4x2xf64>
  return %y : tensor<1x4x2xf64>
}

func.func @reads_in_a_kernel(%x: !rows) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c0 : !rows
  %last = arith.subi %n, %c1 : index
  %y = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    %back = arith.subi %last, %i : index
    %half = arith.divui %i, %c2 : index
    %a = tensor.extract %x[%back, %j] : !rows
    %b = tensor.extract %x[%half, %j] : !rows
    %c = tensor.extract %x[%j, %j] : !rows
    %r = math.fma %a, %b, %c : f64
    tensor.yield %r : f64
  } : !rows
  return %y : !rows
}

func.func @views(%x: !m) -> tensor<18xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = math.sin %x : !m
  %a = tensor.extract %y[%c1, %c0] : !m
  %b = tensor.insert %a into %y[%c0, %c1] : !m
  %row = tensor.from_elements %a, %a, %a : !v
  %c = tensor.insert_slice %row into %b[2, 0] [1, 3] [1, 1] : !v into !m
  %d = tensor.pad %c low[1, 0] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %a : f64
  } : !m to tensor<5x3xf64>
  %flat = tensor.collapse_shape %d [[0, 1]] : tensor<5x3xf64> into tensor<15xf64>
  %open = tensor.cast %row : !v to tensor<*xf64>
  %again = tensor.cast %open : tensor<*xf64> to !v
  %all = tensor.concat dim(0) %flat, %again : (tensor<15xf64>, !v) -> tensor<18xf64>
  %z = arith.mulf %all, %all : tensor<18xf64>
  return %z : tensor<18xf64>
}

func.func @biases(%x: !m) -> !m {
  %y = math.sin %x : !m
  %b = spool.bias_add_grad NHWC %y : !m -> !v
  %z = spool.bias_add NHWC %x, %b : !m, !v
  %w = math.sin %z : !m
  return %w : !m
}

func.func @sparse(%x: tensor<4xf64>) -> !d {
  %at = arith.constant dense<[[3], [0], [2], [2]]> : tensor<4x1xi64>
  %four = arith.constant dense<4> : tensor<1xi64>
  %two = arith.constant dense<2> : tensor<1xi64>
  %kept, %values, %shape = spool.sparse_slice %at, %x, %four, %two, %two
      : (tensor<4x1xi64>, tensor<4xf64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> (tensor<?x1xi64>, !d, tensor<1xi64>)
  %y = math.sin %values : !d
  return %y : !d
}

func.func private @step(%a: !v, %b: !v) -> !v {
  %c = arith.mulf %a, %b : !v
  %d = math.cos %c : !v
  return %d : !v
}

func.func @loops(%x: !rows) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c0 : !rows
  %first = tensor.extract_slice %x[0, 0] [1, 3] [1, 1] : !rows to !v
  %y:2 = scf.for %i = %c1 to %n step %c1 iter_args(%a = %first, %b = %first) -> (!v, !v) {
    %row = tensor.extract_slice %x[%i, 0] [1, 3] [1, 1] : !rows to !v
    %inner = scf.for %j = %c0 to %i step %c2 iter_args(%c = %b) -> !v {
      %isFirst = arith.cmpi eq, %j, %c0 : index
      %next = scf.if %isFirst -> !v {
        %s = func.call @step(%c, %row) : (!v, !v) -> !v
        scf.yield %s : !v
      } else {
        %s = arith.mulf %c, %a : !v
        scf.yield %s : !v
      }
      scf.yield %next : !v
    }
    scf.yield %inner, %a : !v, !v
  }
  %z = arith.mulf %y#0, %y#1 : !v
  return %z : !v
}

// The head computes, and the state grows.
func.func @growing_while(%x: !d) -> !d {
  %c0 = arith.constant 0 : index
  %limit = arith.constant 30 : index
  %y:2 = scf.while (%a = %x) : (!d) -> (!d, !d) {
    %b = math.sin %a : !d
    %n = tensor.dim %b, %c0 : !d
    %more = arith.cmpi slt, %n, %limit : index
    scf.condition(%more) %b, %x : !d, !d
  } do {
  ^bb0(%b: !d, %same: !d):
    %c = tensor.concat dim(0) %same, %b : (!d, !d) -> !d
    scf.yield %c : !d
  }
  return %y#0 : !d
}

func.func @lists(%x: !m) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %twice = arith.constant dense<[1, 4, 1, 0]> : tensor<4xi32>
  %places = arith.constant dense<[5, 0, 2, 6]> : tensor<4xi32>
  %y = math.sin %x : !m
  %a = spool.list_from_tensor %y : !m -> !list
  %row = spool.list_get %a[%c1] : !list -> !v
  %square = arith.mulf %row, %row : !v
  %b = spool.list_push %square, %a : !v, !list
  %rows = spool.list_gather %b[%twice] : !list[tensor<4xi32>] -> !m
  %c = spool.list_set %row, %b[%c6] {grow} : !v, !list
  %d, %last = spool.list_pop %c : !list -> !v
  %e = spool.list_accumulate %last, %d[%c0] : !v, !list
  %f = spool.list_scatter_into %rows, %e[%places] : !m, !list[tensor<4xi32>]
  %g = spool.list_scatter %x[%places] size %c7 : !m[tensor<4xi32>] -> !list
  %zeros = spool.list_zeros_like %g : !list
  %h = spool.list_add %f, %g : !list
  %i = spool.list_add %h, %zeros : !list
  %j = spool.list_resize %i to %c6 : !list
  %all = spool.list_stack %j shape(%c3) : !list -> !rows
  %z = math.sin %all : !rows
  return %z : !rows
}

func.func @ragged_lists(%x: !m) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %any = arith.constant -1 : index
  %lengths = arith.constant dense<[1, 3, 0]> : tensor<3xi64>
  %none = tensor.empty() : tensor<0xi64>
  %a = spool.list_split %x by %lengths : !m by tensor<3xi64> -> !ragged
  %long = spool.list_get %a[%c1] : !ragged -> !rows
  %short = spool.list_get %a[%c0] : !ragged -> !rows
  %bent = math.sin %long : !rows
  %b = spool.list_set %bent, %a[%c0] : !rows, !ragged
  %c = spool.list_push %short, %b : !rows, !ragged
  %outer = spool.list_empty %any : !spool.list<!ragged>
  %one = spool.list_push %a, %outer : !ragged, !spool.list<!ragged>
  %two = spool.list_set %c, %one[%c0] : !ragged, !spool.list<!ragged>
  %d = spool.list_get %two[%c0] : !spool.list<!ragged> -> !ragged
  %all, %sizes = spool.list_concat %d leading(%none : tensor<0xi64>) : !ragged -> !rows, tensor<?xi64>
  %z = math.sin %all : !rows
  return %z : !rows
}

func.func @arrays(%x: !m) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %order = arith.constant dense<[2, 0, 3, 1]> : tensor<4xi32>
  %twice = arith.constant dense<[1, 2, 1, 0]> : tensor<4xi32>
  %a = spool.array_create %c4 {clear_after_read = false} : !array
  %b = spool.array_create %c0 {dynamic_size, clear_after_read = false} : !array
  spool.array_scatter %x, %a[%order] : !m, !array[tensor<4xi32>]
  scf.for %i = %c0 to %c4 step %c1 {
    %p = spool.array_read %a[%i] : !array -> !v
    %q = spool.array_read %a[%c0] : !array -> !v
    %r = func.call @step(%p, %q) : (!v, !v) -> !v
    spool.array_write %r, %b[%i] : !v, !array
  }
  %y = spool.array_gather %b[%twice] : !array[tensor<4xi32>] -> !m
  spool.array_close %a : !array
  %z = math.sin %y : !m
  return %z : !m
}

func.func @split_array(%x: !m) -> !rows {
  %c2 = arith.constant 2 : index
  %lengths = arith.constant dense<[1, 3]> : tensor<2xi64>
  %a = spool.array_create %c2 : !spool.array<!rows>
  %y = math.sin %x : !m
  spool.array_split %y, %a by %lengths : !m, !spool.array<!rows> by tensor<2xi64>
  %all, %sizes = spool.array_concat %a : !spool.array<!rows> -> !rows, tensor<?xi64>
  %z = math.sin %all : !rows
  return %z : !rows
}

func.func @array_in_a_loop_once(%x: !v) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%state = %x) -> !v {
    %a = spool.array_create %c1 : !array
    spool.array_write %state, %a[%c0] : !v, !array
    %p = spool.array_read %a[%c0] : !array -> !v
    %r = func.call @step(%p, %x) : (!v, !v) -> !v
    scf.yield %r : !v
  }
  return %y : !v
}

func.func @stacks(%x: !v) -> !v {
  %any = arith.constant -1 : index
  %s = spool.stack_create %any : !spool.stack<!v>
  %y = math.sin %x : !v
  spool.stack_push %y, %s : !v, !spool.stack<!v>
  spool.stack_push %x, %s : !v, !spool.stack<!v>
  %a = spool.stack_pop %s : !spool.stack<!v> -> !v
  %b = arith.mulf %a, %y : !v
  spool.stack_push %b, %s : !v, !spool.stack<!v>
  %c = spool.stack_pop %s : !spool.stack<!v> -> !v
  spool.stack_push %c, %s : !v, !spool.stack<!v>
  spool.stack_close %s : !spool.stack<!v>
  return %c : !v
}

func.func @transforms(%x: tensor<2x7xf64>) -> tensor<2x9xf64> {
  %zero = arith.constant dense<0> : tensor<i64>
  %three = arith.constant dense<3> : tensor<i64>
  %two = arith.constant dense<2> : tensor<i64>
  %six = arith.constant dense<6> : tensor<i64>
  %nine = arith.constant dense<9> : tensor<i64>
  %a = spool.routine "rfft"(%x, %six) : (tensor<2x7xf64>, tensor<i64>) -> tensor<2x4xcomplex<f64>>
  %b = spool.routine "fft"(%a, %three, %zero) : (tensor<2x4xcomplex<f64>>, tensor<i64>, tensor<i64>) -> tensor<3x4xcomplex<f64>>
  %c = spool.routine "ifft"(%b, %two, %zero) : (tensor<3x4xcomplex<f64>>, tensor<i64>, tensor<i64>) -> tensor<2x4xcomplex<f64>>
  %d = spool.routine "irfft"(%c, %nine) : (tensor<2x4xcomplex<f64>>, tensor<i64>) -> tensor<2x9xf64>
  %z = math.sin %d : tensor<2x9xf64>
  return %z : tensor<2x9xf64>
}

func.func @qr_tall(%x: !m) -> !m {
  %no = arith.constant dense<false> : tensor<i1>
  %q, %r = spool.routine "qr"(%x, %no) : (!m, tensor<i1>) -> (!m, !square)
  %bent = math.cos %r : !square
  %y = linalg.matmul ins(%q, %bent : !m, !square) outs(%q : !m) -> !m
  return %y : !m
}

func.func @qr_wide(%x: tensor<3x4xf64>) -> tensor<3x4xf64> {
  %no = arith.constant dense<false> : tensor<i1>
  %q, %r = spool.routine "qr"(%x, %no) : (tensor<3x4xf64>, tensor<i1>) -> (!square, tensor<3x4xf64>)
  %bent = math.cos %q : !square
  %y = linalg.matmul ins(%bent, %r : !square, tensor<3x4xf64>) outs(%r : tensor<3x4xf64>) -> tensor<3x4xf64>
  return %y : tensor<3x4xf64>
}

func.func @svd(%x: !m) -> !m {
  %no = arith.constant dense<false> : tensor<i1>
  %yes = arith.constant dense<true> : tensor<i1>
  %s, %u, %v = spool.routine "svd"(%x, %yes, %no) : (!m, tensor<i1>, tensor<i1>) -> (!v, !m, !square)
  %y = linalg.matmul ins(%u, %v : !m, !square) outs(%u : !m) -> !m
  %z = spool.bias_add NHWC %y, %s : !m, !v
  return %z : !m
}

func.func @singular_values(%x: !m) -> !v {
  %no = arith.constant dense<false> : tensor<i1>
  %s, %u, %v = spool.routine "svd"(%x, %no, %no) : (!m, tensor<i1>, tensor<i1>) -> (!v, tensor<4x0xf64>, tensor<3x0xf64>)
  return %s : !v
}

func.func @eigh(%x: !square) -> !square {
  %yes = arith.constant dense<true> : tensor<i1>
  %e, %v = spool.routine "eigh"(%x, %yes) : (!square, tensor<i1>) -> (!v, !square)
  %z = spool.bias_add NHWC %v, %e : !square, !v
  return %z : !square
}

func.func @lu(%x: !square) -> !square {
  %packed, %order, %odd = spool.routine "lu"(%x) : (!square) -> (!square, tensor<3xi64>, tensor<i1>)
  return %packed : !square
}

func.func @tridiagonal(%x: !square) -> !square {
  %no = arith.constant dense<false> : tensor<i1>
  %yes = arith.constant dense<true> : tensor<i1>
  %y = spool.routine "tridiagonal_solve"(%x, %x, %yes, %no) : (!square, !square, tensor<i1>, tensor<i1>) -> !square
  return %y : !square
}

func.func @custom(%x: !v) -> !v {
  %fixed = spool.stop_gradient %x : !v
  %sine = math.sin %fixed : !v
  %y = spool.custom_gradient %sine : !v of(%x : !v) {
  ^bb0(%dy: !v):
    %slope = math.cos %x : !v
    %dx = arith.mulf %dy, %slope : !v
    spool.yield %dx : !v
  }
  return %y : !v
}
