//! Matrix Market files.
#![no_main]

use treefold::DType;
use treefold_fuzz::CPU;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let dtype = [DType::F16, DType::F32, DType::F64][bytes.len() % 3];
    if let Ok(matrix) = CPU.read_matrix_market(bytes, dtype) {
        assert!(matrix.nnz() <= bytes.len());
    }
});
