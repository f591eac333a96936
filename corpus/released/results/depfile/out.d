out.bc: bounds.bc
