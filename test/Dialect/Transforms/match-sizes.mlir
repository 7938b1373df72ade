// RUN: spool-opt %s --spool-match-sizes | FileCheck %s

!any = tensor<?xf32>

// A step broadcasts its state with another input. If their sizes agree it reads both plainly, and checks nothing.
// CHECK-LABEL: @broadcast
// CHECK:         scf.if
// CHECK:           scf.for
// CHECK-NOT:         tensor.extract %
// CHECK-NOT:         spool.check
// CHECK:             linalg.generic {{.*}} ins({{.*}} : tensor<?xf32>, tensor<?xf32>)
// CHECK:         } else {
// CHECK:           scf.for
// CHECK:             spool.check
// CHECK:             tensor.extract %
func.func @broadcast(%start: !any, %term: !any, %steps: index) -> !any {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %t = %c0 to %steps step %c1 iter_args(%state = %start) -> !any {
    %left = tensor.dim %state, %c0 : !any
    %right = tensor.dim %term, %c0 : !any
    %leftIsOne = arith.cmpi eq, %left, %c1 : index
    %areEqual = arith.cmpi eq, %left, %right : index
    %fit = arith.ori %areEqual, %leftIsOne : i1
    spool.check %fit, InvalidArgument, "the shapes do not broadcast"
    %size = arith.select %leftIsOne, %right, %left : index
    %blank = tensor.empty(%size) : !any
    %sum = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%blank : !any) {
    ^bb0(%unused: f32):
      %i = linalg.index 0 : index
      %at = arith.select %leftIsOne, %c0, %i : index
      %x = tensor.extract %state[%at] : !any
      %y = tensor.extract %term[%i] : !any
      %z = arith.addf %x, %y : f32
      linalg.yield %z : f32
    } -> !any
    scf.yield %sum : !any
  }
  return %0 : !any
}

// CHECK-LABEL: @no_loop
// CHECK-NOT:     scf.if
func.func @no_loop(%a: !any, %b: !any) -> i1 {
  %c0 = arith.constant 0 : index
  %left = tensor.dim %a, %c0 : !any
  %right = tensor.dim %b, %c0 : !any
  %0 = arith.cmpi eq, %left, %right : index
  return %0 : i1
}
