// RUN: spool-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{expects items to be tensors, but got 'f32'}}
func.func private @array_of_scalars(%a: !spool.array<f32>)

// -----

// expected-error @below {{cannot hold elements of type 'i7'}}
func.func private @list_of_odd_integers(%a: !spool.list<tensor<i7>>)

// -----

func.func @create_c1(%n: index) {
  // expected-error @below {{expects an element_shape compatible with 'tensor<4xf32>', but got [5]}}
  %a = spool.array_create %n {element_shape = array<i64: 5>} : !spool.array<tensor<4xf32>>
  return
}

// -----

func.func @create_c2(%n: index) {
  // expected-error @below {{expects a slab's items to have a static shape}}
  %a = spool.array_create %n {slab} : !spool.array<tensor<?xf32>>
  return
}

// -----

func.func @create_negative_dimension(%n: index) {
  // expected-error @below {{whose values are -1 or more}}
  %a = spool.array_create %n {element_shape = array<i64: -2>} : !spool.array<tensor<4xf32>>
  return
}

// -----

func.func @read_c1(%a: !spool.array<tensor<4xf32>>, %i: index) {
  // expected-error @below {{expects a value compatible with 'tensor<4xf32>', but got 'tensor<4xi32>'}}
  %x = spool.array_read %a[%i] : !spool.array<tensor<4xf32>> -> tensor<4xi32>
  return
}

// -----

func.func @write_c1(%a: !spool.array<tensor<4xf32>>, %i: index, %x: tensor<8xf32>) {
  // expected-error @below {{expects a value compatible with 'tensor<4xf32>', but got 'tensor<8xf32>'}}
  spool.array_write %x, %a[%i] : tensor<8xf32>, !spool.array<tensor<4xf32>>
  return
}

// -----

func.func @scatter_c1(%a: !spool.array<tensor<4xf32>>, %to: tensor<2xi32>, %x: tensor<2x5xf32>) {
  // expected-error @below {{expects rows compatible with 'tensor<4xf32>'}}
  spool.array_scatter %x, %a[%to] : tensor<2x5xf32>, !spool.array<tensor<4xf32>>[tensor<2xi32>]
  return
}

// -----

func.func @scatter_c2(%a: !spool.array<tensor<4xf32>>, %to: tensor<2xi32>, %x: tensor<3x4xf32>) {
  // expected-error @below {{expects one index for each row (3), but got 2}}
  spool.array_scatter %x, %a[%to] : tensor<3x4xf32>, !spool.array<tensor<4xf32>>[tensor<2xi32>]
  return
}

// -----

func.func @split_c1(%a: !spool.array<tensor<4xf32>>, %by: tensor<2xi64>, %x: tensor<f32>) {
  // expected-error @below {{expects rank 1 or more}}
  spool.array_split %x, %a by %by : tensor<f32>, !spool.array<tensor<4xf32>> by tensor<2xi64>
  return
}

// -----

func.func @grad_c1(%a: !spool.array<tensor<4xf32>>) {
  // expected-error @below {{expects an accumulator of 'f32'}}
  %g = spool.array_grad %a source "g" : !spool.array<tensor<4xf32>> -> !spool.array<tensor<4xf64>>
  return
}

// -----

func.func @stack_push_c1(%s: !spool.stack<tensor<f32>>, %x: tensor<1xf32>) {
  // expected-error @below {{expects a value compatible with 'tensor<f32>'}}
  spool.stack_push %x, %s : tensor<1xf32>, !spool.stack<tensor<f32>>
  return
}

// -----

func.func @list_push_c1(%l: !spool.list<tensor<4xf32>>) {
  // expected-error @below {{expects a value compatible with 'tensor<4xf32>'}}
  %m = spool.list_push %l, %l : !spool.list<tensor<4xf32>>, !spool.list<tensor<4xf32>>
  return
}

// -----

func.func @list_stack_c1(%l: !spool.list<tensor<4xf32>>) {
  // expected-error @below {{expects elements of type 'f32'}}
  %x = spool.list_stack %l : !spool.list<tensor<4xf32>> -> tensor<?x4xf64>
  return
}

// -----

func.func @check_c1(%ok: i1, %i: index) {
  // expected-error @below {{(2), but got 1}}
  spool.check %ok, Internal, "{} or {}"(%i : index)
  return
}

// -----

func.func @bias_add_c2(%x: tensor<2x3x2xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{expects one entry for each channel (3), but got 2}}
  %y = spool.bias_add NCHW %x, %b : tensor<2x3x2xf32>, tensor<2xf32>
  return
}

// -----

func.func @bias_add_grad_c1(%x: tensor<3xf32>) {
  // expected-error @below {{expects rank 2 or more}}
  %y = spool.bias_add_grad NHWC %x : tensor<3xf32> -> tensor<3xf32>
  return
}

// -----

func.func @sparse_slice_c1(%at: tensor<3x1xi64>, %x: tensor<2xf32>, %v: tensor<1xi64>) {
  // expected-error @below {{expects one value for each row of indices (3), but got 2}}
  %r:3 = spool.sparse_slice %at, %x, %v, %v, %v : (tensor<3x1xi64>, tensor<2xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> (tensor<?x1xi64>, tensor<?xf32>, tensor<1xi64>)
  return
}

// -----

func.func @sparse_slice_grad_c2(%at: tensor<3x2xi64>, %x: tensor<3xf32>, %v: tensor<1xi64>) {
  // expected-error @below {{expects one column for each entry of input_start (1), but got 2}}
  %r = spool.sparse_slice_grad %x, %at, %v, %at : (tensor<3xf32>, tensor<3x2xi64>, tensor<1xi64>, tensor<3x2xi64>) -> tensor<3xf32>
  return
}

// -----

func.func @grad_c2_shape(%a: !spool.array<tensor<4xf32>>) {
  // expected-error @below {{expects an accumulator whose items are shaped like 'tensor<4xf32>'}}
  %g = spool.array_grad %a source "g" : !spool.array<tensor<4xf32>> -> !spool.array<tensor<5x7xf32>>
  return
}

// -----

func.func @grad_c2_size(%a: !spool.array<tensor<4xf32>>) {
  // expected-error @below {{expects an accumulator whose items are shaped like 'tensor<4xf32>'}}
  %g = spool.array_grad %a source "g" : !spool.array<tensor<4xf32>> -> !spool.array<tensor<5xf32>>
  return
}

// -----

func.func @grad_c2_rank(%a: !spool.array<tensor<4xf32>>) {
  // expected-error @below {{expects an accumulator whose items are shaped like 'tensor<4xf32>'}}
  %g = spool.array_grad %a source "g" : !spool.array<tensor<4xf32>> -> !spool.array<tensor<2x4xf32>>
  return
}

// -----

func.func @grad_c2_after_prefix(%a: !spool.array<tensor<4xf32>>, %p: tensor<1xi32>) {
  // expected-error @below {{whose items end in the shape of 'tensor<4xf32>'}}
  %g = spool.array_grad %a source "g" prefix(%p : tensor<1xi32>) : !spool.array<tensor<4xf32>> -> !spool.array<tensor<4x2xf32>>
  return
}

// -----

func.func @grad_c2_prefix(%a: !spool.array<tensor<4xf32>>, %p: tensor<2xi32>) {
  // expected-error @below {{expects one more dimension for each entry of prefix (2), but got 1}}
  %g = spool.array_grad %a source "g" prefix(%p : tensor<2xi32>) : !spool.array<tensor<4xf32>> -> !spool.array<tensor<2x4xf32>>
  return
}

// -----

func.func @concat_c1(%a: !spool.array<tensor<?x4xf32>>) {
  // expected-error @below {{expects rows compatible with 'tensor<4xf32>'}}
  %x, %n = spool.array_concat %a : !spool.array<tensor<?x4xf32>> -> tensor<?x5xf32>, tensor<?xi64>
  return
}

// -----

func.func @list_split_c1(%x: tensor<6xf32>, %by: tensor<2xi64>) {
  // expected-error @below {{expects rows compatible with 'tensor<4xf32>'}}
  %l = spool.list_split %x by %by : tensor<6xf32> by tensor<2xi64> -> !spool.list<tensor<?x4xf32>>
  return
}

// -----

func.func @list_stack_c2(%l: !spool.list<tensor<4xf32>>) {
  // expected-error @below {{expects num_elements rows (2), but got 3}}
  %x = spool.list_stack %l {num_elements = 2} : !spool.list<tensor<4xf32>> -> tensor<3x4xf32>
  return
}

// -----

func.func @list_element_shape_c1(%l: !spool.list<tensor<4xf32>>) {
  // expected-error @below {{expects a result of rank 0 or 1}}
  %x = spool.list_element_shape %l : !spool.list<tensor<4xf32>> -> tensor<1x1xi64>
  return
}

// -----

func.func @stray_dimensions(%n: index) {
  // expected-error @below {{has dimensions, but no has_shape}}
  %l = "spool.list_reserve"(%n, %n) : (index, index) -> !spool.list<tensor<4xf32>>
  return
}

// -----

func.func @sparse_slice_c3_columns(%at: tensor<3x1xi64>, %x: tensor<3xf32>, %v: tensor<1xi64>) {
  // expected-error @below {{expects a result with the columns of indices (1), but got 2}}
  %r:3 = spool.sparse_slice %at, %x, %v, %v, %v : (tensor<3x1xi64>, tensor<3xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> (tensor<?x2xi64>, tensor<?xf32>, tensor<1xi64>)
  return
}

// -----

func.func @sparse_slice_c3_values(%at: tensor<3x1xi64>, %x: tensor<3xf32>, %v: tensor<1xi64>) {
  // expected-error @below {{expects one output value for each row of output_indices (2), but got 1}}
  %r:3 = spool.sparse_slice %at, %x, %v, %v, %v : (tensor<3x1xi64>, tensor<3xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> (tensor<2x1xi64>, tensor<1xf32>, tensor<1xi64>)
  return
}

// -----

func.func @sparse_slice_c3_shape(%at: tensor<3x1xi64>, %x: tensor<3xf32>, %v: tensor<1xi64>) {
  // expected-error @below {{expects one entry for each column of indices (1), but got 2}}
  %r:3 = spool.sparse_slice %at, %x, %v, %v, %v : (tensor<3x1xi64>, tensor<3xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> (tensor<?x1xi64>, tensor<?xf32>, tensor<2xi64>)
  return
}

// -----

func.func @routine_c1() {
  // expected-error @below {{names no routine: "system"}}
  spool.routine "system"() : () -> ()
  return
}

// -----

func.func @routine_c2_rank(%number: tensor<1xi64>) {
  // expected-error @below {{expects the types `i64:0 any* -> any*` of "callback"}}
  spool.routine "callback"(%number) : (tensor<1xi64>) -> ()
  return
}

// -----

func.func @routine_c2_count() {
  // expected-error @below {{expects the types}}
  spool.routine "callback"() : () -> ()
  return
}

// -----

func.func private @f(f32, i32) -> f32

func.func @vjp_by_an_integer(%x: f32, %n: i32) {
  // expected-error @+1 {{expects `of` and `wrt` to name results and arguments that hold floats}}
  %y:2 = spool.vjp @f(%x, %n) of [0] wrt [1] by(%x) : (f32, i32) by (f32) -> (f32, i32)
  return
}

// -----

func.func private @f(f32) -> f32

func.func @vjp_without_gradient(%x: f32) {
  // expected-error @+1 {{expects the results}}
  %y = spool.vjp @f(%x) of [0] wrt [0] by(%x) : (f32) by (f32) -> (f32)
  return
}

// -----

func.func @custom_gradient_without_means(%x: f32) {
  // expected-error @+1 {{expects one of a region, a rule and a refusal}}
  %y = spool.custom_gradient %x : f32 of(%x : f32)
  return
}

// -----

func.func @custom_gradient_of_a_scalar_factor(%x: f32) {
  // expected-error @+1 {{has no rule 'cholesky' for these types}}
  %y = spool.custom_gradient %x : f32 of(%x : f32) rule "cholesky"
  return
}
