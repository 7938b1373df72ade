// One use of each routine for transforms, algebra and special functions.
func.func @main(
    %vector_c64: tensor<?xcomplex<f32>>,
    %i64: tensor<i64>,
    %vector_f32: tensor<?xf32>,
    %matrix_f32: tensor<?x?xf32>,
    %i1: tensor<i1>,
    %matrix_c64: tensor<?x?xcomplex<f32>>,
    %f32: tensor<f32>) {
  spool.routine "fft"(%vector_c64, %i64, %i64) : (tensor<?xcomplex<f32>>, tensor<i64>, tensor<i64>) -> tensor<?xcomplex<f32>>
  spool.routine "ifft"(%vector_c64, %i64, %i64) : (tensor<?xcomplex<f32>>, tensor<i64>, tensor<i64>) -> tensor<?xcomplex<f32>>
  spool.routine "rfft"(%vector_f32, %i64) : (tensor<?xf32>, tensor<i64>) -> tensor<?xcomplex<f32>>
  spool.routine "irfft"(%vector_c64, %i64) : (tensor<?xcomplex<f32>>, tensor<i64>) -> tensor<?xf32>
  spool.routine "qr"(%matrix_f32, %i1) : (tensor<?x?xf32>, tensor<i1>) -> (tensor<?x?xf32>, tensor<?x?xf32>)
  spool.routine "complex_qr"(%matrix_c64, %i1) : (tensor<?x?xcomplex<f32>>, tensor<i1>) -> (tensor<?x?xcomplex<f32>>, tensor<?x?xcomplex<f32>>)
  spool.routine "lu"(%matrix_f32) : (tensor<?x?xf32>) -> (tensor<?x?xf32>, tensor<?xi64>, tensor<i1>)
  spool.routine "complex_lu"(%matrix_c64) : (tensor<?x?xcomplex<f32>>) -> (tensor<?x?xcomplex<f32>>, tensor<?xi64>, tensor<i1>)
  spool.routine "svd"(%matrix_f32, %i1, %i1) : (tensor<?x?xf32>, tensor<i1>, tensor<i1>) -> (tensor<?xf32>, tensor<?x?xf32>, tensor<?x?xf32>)
  spool.routine "complex_svd"(%matrix_c64, %i1, %i1) : (tensor<?x?xcomplex<f32>>, tensor<i1>, tensor<i1>) -> (tensor<?xf32>, tensor<?x?xcomplex<f32>>, tensor<?x?xcomplex<f32>>)
  spool.routine "eigh"(%matrix_f32, %i1) : (tensor<?x?xf32>, tensor<i1>) -> (tensor<?xf32>, tensor<?x?xf32>)
  spool.routine "complex_eigh"(%matrix_c64, %i1) : (tensor<?x?xcomplex<f32>>, tensor<i1>) -> (tensor<?xf32>, tensor<?x?xcomplex<f32>>)
  spool.routine "eig"(%matrix_f32, %i1) : (tensor<?x?xf32>, tensor<i1>) -> (tensor<?xcomplex<f32>>, tensor<?x?xcomplex<f32>>)
  spool.routine "complex_eig"(%matrix_c64, %i1) : (tensor<?x?xcomplex<f32>>, tensor<i1>) -> (tensor<?xcomplex<f32>>, tensor<?x?xcomplex<f32>>)
  spool.routine "matrix_sqrt"(%matrix_c64) : (tensor<?x?xcomplex<f32>>) -> tensor<?x?xcomplex<f32>>
  spool.routine "matrix_log"(%matrix_c64) : (tensor<?x?xcomplex<f32>>) -> tensor<?x?xcomplex<f32>>
  spool.routine "tridiagonal_solve"(%matrix_f32, %matrix_f32, %i1, %i1) : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<i1>, tensor<i1>) -> tensor<?x?xf32>
  spool.routine "bessel_i0"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_i0e"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_i1"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_i1e"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_j0"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_j1"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_k0"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_k0e"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_k1"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_k1e"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_y0"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "bessel_y1"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "dawsn"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "expint"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "fresnel_cos"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "fresnel_sin"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "ndtri"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "spence"(%f32) : (tensor<f32>) -> tensor<f32>
  spool.routine "igamma"(%f32, %f32) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  spool.routine "igammac"(%f32, %f32) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  spool.routine "igamma_grad_a"(%f32, %f32) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  spool.routine "polygamma"(%f32, %f32) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  spool.routine "random_gamma_grad"(%f32, %f32) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  spool.routine "zeta"(%f32, %f32) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  spool.routine "betainc"(%f32, %f32, %f32) : (tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<f32>
  return
}
