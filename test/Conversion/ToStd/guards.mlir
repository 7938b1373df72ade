// Stock passes keep the answers and aborts of lowered code.

// RUN: spool-opt %s --convert-spool-to-std -o %t
// RUN: %run_stock < %t | FileCheck %s --match-full-lines
// RUN: %run_stock < %t --then='--loop-invariant-code-motion --canonicalize --cse --loop-invariant-code-motion \
// RUN:   --inline --sccp --linalg-fuse-elementwise-ops --canonicalize' | FileCheck %s --match-full-lines

// Reading this far from a buffer would crash.
#far = 1000000000000 : index

func.func @read_in_loop(%x: tensor<4xf32>, %i: index, %steps: index) -> tensor<f32> attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %total = scf.for %step = %c0 to %steps step %c1 iter_args(%sum = %zero) -> f32 {
    %ok = arith.cmpi ult, %i, %c4 : index
    spool.check %ok, OutOfRange, "index {} is past the end"(%i : index) loc("read")
    %checked = spool.guard %i : index
    %term = tensor.extract %x[%checked] : tensor<4xf32>
    %next = arith.addf %sum, %term : f32
    scf.yield %next : f32
  }
  %result = tensor.from_elements %total : tensor<f32>
  return %result : tensor<f32>
}

// CHECK-LABEL: @bad_index
// CHECK-NEXT: OutOfRange: read: index ? is past the end
func.func @bad_index() -> tensor<f32> {
  %x = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %far = arith.constant #far
  %c2 = arith.constant 2 : index
  %sum = call @read_in_loop(%x, %far, %c2) : (tensor<4xf32>, index, index) -> tensor<f32>
  return %sum : tensor<f32>
}

func.func @look_up_in_loop(%x: tensor<4xf32>, %at: tensor<index>, %steps: index) -> tensor<f32> attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant dense<0.0> : tensor<f32>
  %total = scf.for %step = %c0 to %steps step %c1 iter_args(%sum = %zero) -> tensor<f32> {
    %i = tensor.extract %at[] : tensor<index>
    %ok = arith.cmpi ult, %i, %c4 : index
    spool.check %ok, OutOfRange, "past the end" loc("look_up")
    %checked = spool.guard %at : tensor<index>
    %empty = tensor.empty() : tensor<f32>
    %term = linalg.map ins(%checked : tensor<index>) outs(%empty : tensor<f32>) (%j: index, %out: f32) {
      %found = tensor.extract %x[%j] : tensor<4xf32>
      linalg.yield %found : f32
    }
    %next = arith.addf %sum, %term : tensor<f32>
    scf.yield %next : tensor<f32>
  }
  return %total : tensor<f32>
}

// CHECK-LABEL: @kernel_in_loop
// CHECK-NEXT: 0.0 6.0
func.func @kernel_in_loop() -> (tensor<f32>, tensor<f32>) {
  %x = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %far = arith.constant dense<1000000000000> : tensor<index>
  %near = arith.constant dense<2> : tensor<index>
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %never = call @look_up_in_loop(%x, %far, %c0) : (tensor<4xf32>, tensor<index>, index) -> tensor<f32>
  %twice = call @look_up_in_loop(%x, %near, %c2) : (tensor<4xf32>, tensor<index>, index) -> tensor<f32>
  return %never, %twice : tensor<f32>, tensor<f32>
}

func.func @narrow(%size: index) -> tensor<4xf32> attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty(%size) : tensor<?xf32>
  %ones = linalg.fill ins(%one : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %found = tensor.dim %ones, %c0 : tensor<?xf32>
  %ok = arith.cmpi eq, %found, %c4 : index
  spool.check %ok, InvalidArgument, "dimension 0 is not 4"
  %checked = spool.guard %ones : tensor<?xf32>
  %four = tensor.cast %checked : tensor<?xf32> to tensor<4xf32>
  return %four : tensor<4xf32>
}

// CHECK-LABEL: @bad_cast
// CHECK-NEXT: InvalidArgument: {{.*}}: dimension 0 is not 4
func.func @bad_cast() -> tensor<4xf32> {
  %c3 = arith.constant 3 : index
  %four = call @narrow(%c3) : (index) -> tensor<4xf32>
  return %four : tensor<4xf32>
}

// CHECK-LABEL: @growing_state
// CHECK-NEXT: [1, 1, 1, 1, 1, 1, 1, 1]
func.func @growing_state() -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant dense<1> : tensor<1xi32>
  %any = tensor.cast %one : tensor<1xi32> to tensor<?xi32>
  %start = spool.guard %any : tensor<?xi32>
  %end = scf.for %i = %c0 to %c3 step %c1 iter_args(%state = %start) -> tensor<?xi32> {
    %next = tensor.concat dim(0) %state, %state : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }
  return %end : tensor<?xi32>
}

func.func @reshape(%x: tensor<?xi32>, %rows: index, %columns: index) -> tensor<?x?xi32> attributes {no_inline} {
  %shape = tensor.from_elements %rows, %columns : tensor<2xindex>
  %checked = spool.guard %x : tensor<?xi32>
  %y = tensor.reshape %checked(%shape) : (tensor<?xi32>, tensor<2xindex>) -> tensor<?x?xi32>
  return %y : tensor<?x?xi32>
}

// Upstream cannot lower this reshape as it is written.
// CHECK-LABEL: @dynamic_reshape
// CHECK-NEXT: {{\[}}[1, 2], [3, 4]]
func.func @dynamic_reshape() -> tensor<?x?xi32> {
  %c2 = arith.constant 2 : index
  %four = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %x = tensor.cast %four : tensor<4xi32> to tensor<?xi32>
  %y = call @reshape(%x, %c2, %c2) : (tensor<?xi32>, index, index) -> tensor<?x?xi32>
  return %y : tensor<?x?xi32>
}

func.func @column(%x: tensor<1x?x2xi32>, %rows: index) -> tensor<1x?xi32> attributes {no_inline} {
  %y = tensor.extract_slice %x[0, 0, 1] [1, %rows, 1] [1, 1, 1] : tensor<1x?x2xi32> to tensor<1x?xi32>
  return %y : tensor<1x?xi32>
}

// Nor this slice, which keeps its first dimension of size 1 and drops a later one.
// CHECK-LABEL: @dropped_dimension
// CHECK-NEXT: {{\[}}[2, 4]]
func.func @dropped_dimension() -> tensor<1x?xi32> {
  %c2 = arith.constant 2 : index
  %four = arith.constant dense<[[[1, 2], [3, 4]]]> : tensor<1x2x2xi32>
  %x = tensor.cast %four : tensor<1x2x2xi32> to tensor<1x?x2xi32>
  %y = call @column(%x, %c2) : (tensor<1x?x2xi32>, index) -> tensor<1x?xi32>
  return %y : tensor<1x?xi32>
}

// CHECK-LABEL: @other_types
// CHECK-NEXT: True -3 1.5 [] 2
func.func @other_types() -> (tensor<i1>, tensor<i8>, tensor<f32>, tensor<0x2xf32>, tensor<index>) {
  %true = arith.constant true
  %byte = arith.constant -3 : i8
  %float = arith.constant 1.5 : f32
  %c2 = arith.constant 2 : index
  %none = arith.constant dense<> : tensor<0x2xf32>
  %list = spool.list_reserve %c2 : !spool.list<tensor<f32>>
  %0 = spool.guard %true : i1
  %1 = spool.guard %byte : i8
  %2 = spool.guard %float : f32
  %3 = spool.guard %none : tensor<0x2xf32>
  %4 = spool.guard %list : !spool.list<tensor<f32>>
  %length = spool.list_length %4 : !spool.list<tensor<f32>>
  %a = tensor.from_elements %0 : tensor<i1>
  %b = tensor.from_elements %1 : tensor<i8>
  %c = tensor.from_elements %2 : tensor<f32>
  %d = tensor.from_elements %length : tensor<index>
  return %a, %b, %c, %3, %d : tensor<i1>, tensor<i8>, tensor<f32>, tensor<0x2xf32>, tensor<index>
}
