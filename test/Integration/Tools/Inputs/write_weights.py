"""Write a model with more weights than stay in the code. It gives 1536 * (1 + 2) and 2."""

SIZE = 1536
ones, twos = "0000803F", "00000040"
print(f"""
func.func @main() -> (tensor<f32>, tensor<f32>) {{
  %matrix = arith.constant dense_resource<ones> : tensor<{SIZE}x{SIZE}xf32>
  %flat = arith.constant dense_resource<ones> : tensor<{SIZE * SIZE}xf32>
  %rows = arith.constant dense_resource<twos> : tensor<16x{SIZE}xf32>
  %start = arith.constant dense<{SIZE}.0> : tensor<16x{SIZE}xf32>
  %product = linalg.matmul ins(%rows, %matrix : tensor<16x{SIZE}xf32>, tensor<{SIZE}x{SIZE}xf32>)
      outs(%start : tensor<16x{SIZE}xf32>) -> tensor<16x{SIZE}xf32>
  %corner = tensor.extract_slice %product[15, {SIZE - 1}] [1, 1] [1, 1] : tensor<16x{SIZE}xf32> to tensor<f32>
  %last = tensor.extract_slice %flat[{SIZE * SIZE - 1}] [1] [1] : tensor<{SIZE * SIZE}xf32> to tensor<f32>
  %twice = arith.addf %last, %last : tensor<f32>
  return %corner, %twice : tensor<f32>, tensor<f32>
}}
{{-# dialect_resources: {{ builtin: {{
  ones: "0x04000000{ones * SIZE * SIZE}", twos: "0x04000000{twos * 16 * SIZE}"
}} }} #-}}""")
