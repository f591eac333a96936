module attributes {llvm.target_triple = "nvptx64-nvidia-cuda"} {
  memref.global "private" @buf : memref<4xi32, 3>
  func.func @k(%i: index, %v: i32) {
    %m = memref.get_global @buf : memref<4xi32, 3>
    memref.store %v, %m[%i] : memref<4xi32, 3>
    return
  }
}
