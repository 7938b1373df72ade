// RUN: spool-opt %s | spool-opt | FileCheck %s

// CHECK-LABEL: @no_words
// CHECK-NEXT:    %0 = spool_rt.shape none
// CHECK-NEXT:    %1 = spool_rt.shape %arg0, %arg0
func.func @no_words(%n: index) {
  %none = "spool_rt.shape"() : () -> !spool_rt.pointer
  %two = spool_rt.shape %n, %n
  return
}
