// The largest tiles leave room for two groups on a multiprocessor, and spill nothing.
// REQUIRES: cuda-toolkit
// DEFINE: %{arch} = sm_80
// DEFINE: %{check} = spool-opt %s --spool-gpu-pipeline=arch=%{arch} | grep -o '//\\0A// Generated[^"]*' \
// DEFINE:   | sed 's/\\0A/\n/g; s/\\09/ /g; s/\\22/"/g; s/\\00$//' > %t.ptx && FileCheck %s --check-prefix=PTX < %t.ptx \
// DEFINE:   && %cuda_home/bin/ptxas --warn-on-spills --warning-as-error --gpu-name=%{arch} %t.ptx -o %t.cubin
// RUN: %{check}
// REDEFINE: %{arch} = sm_90
// RUN: %{check}

// PTX-NOT: .minnctapersm 1{{$}}
// PTX:     fma.rn
// PTX-NOT: .minnctapersm 1{{$}}
// PTX:     mma.sync

!wide = tensor<384x1024xf32>
!square = tensor<2048x2048xf32>
func.func @main(%x: tensor<3200x384xf32>, %gradient: tensor<3200x1024xf32>, %half: tensor<2048x2048xf16>)
    -> (!wide, !square) {
  %none = arith.constant dense<0.0> : !wide
  %0 = linalg.matmul
      indexing_maps = [affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]
      ins(%x, %gradient : tensor<3200x384xf32>, tensor<3200x1024xf32>) outs(%none : !wide) -> !wide
  %zeros = arith.constant dense<0.0> : !square
  %1 = linalg.matmul ins(%half, %half : tensor<2048x2048xf16>, tensor<2048x2048xf16>) outs(%zeros : !square) -> !square
  return %0, %1 : !wide, !square
}
