//! Layouts and types of B and C, plans, and wrong arguments.

use treefold::{CostModel, DType, Device, MatMulOperand, Result, Scalar, Slice, TransposeMode, Wait, s};

use super::reference::{Triplets, assert_refused, assert_same, contexts, has_float64, integers};
use crate::support::{both_sides, cpu, discrete_gpu, gpu, request, rng, tiny_gpu};
use crate::untyped::{array_of, floats};

/// A matrix in BLAS's manner of describing memory.
#[derive(Debug, Clone, Copy)]
struct Memory {
    offset: usize,
    padding: usize,
    column_major: bool,
}

impl Memory {
    fn ld(self, [rows, columns]: [usize; 2]) -> usize {
        self.padding + if self.column_major { rows } else { columns }
    }

    /// Row-major `values` laid out in this way, among NaNs.
    fn store(self, shape: [usize; 2], values: &[f64]) -> Vec<f64> {
        let ld = self.ld(shape);
        let mut memory = vec![f64::NAN; self.offset + ld * shape[usize::from(self.column_major)] + 3];
        for (at, &value) in values.iter().enumerate() {
            let (row, column) = (at / shape[1], at % shape[1]);
            memory[self.offset + if self.column_major { column * ld + row } else { row * ld + column }] = value;
        }
        memory
    }

    fn operand<P>(self, shape: [usize; 2], handle: P) -> MatMulOperand<P> {
        let operand = MatMulOperand::new(handle).offset(self.offset).ld(self.ld(shape));
        if self.column_major { operand.column_major() } else { operand }
    }
}

#[test]
fn offsets_leading_dimensions_and_orders() -> Result<()> {
    let layouts = [(68, 4, false), (3, 1, false), (0, 600, false), (5, 2, true)];
    let layouts = layouts.map(|(offset, padding, column_major)| Memory { offset, padding, column_major });
    let (matrix, width) = (Triplets::skewed([150, 333]), 32);
    let (b_shape, c_shape) = ([333, width], [150, width]);
    let (b, c) = (integers(&mut rng(1), 333 * width), integers(&mut rng(2), 150 * width));
    for ctx in both_sides() {
        let a = matrix.on(ctx, DType::F32)?;
        let flat = |memory: Vec<f64>| array_of(ctx, DType::F32, &[memory.len()], &memory);
        for (b_layout, c_layout) in layouts.into_iter().flat_map(|b| layouts.map(|c| (b, c))) {
            let (b_array, mut c_array) = (flat(b_layout.store(b_shape, &b)), flat(c_layout.store(c_shape, &c)));
            let product = ctx.spmm(&a, b_layout.operand(b_shape, &b_array)).columns(width).alpha(2).beta(-1);
            product.run(c_layout.operand(c_shape, &mut c_array))?;
            let expected = c_layout.store(c_shape, &matrix.product(2.0, &b, -1.0, &c, width));
            assert_same(&floats(&c_array), &expected, &format!("{b_layout:?}, {c_layout:?}, {ctx:?}"));
        }
    }
    Ok(())
}

#[test]
fn all_modes_of_a_and_b() -> Result<()> {
    let modes = ["none", "transpose", "conjugate_transpose"].map(|name| name.parse::<TransposeMode>().unwrap());
    let (matrix, width) = (Triplets::skewed([150, 333]), 3);
    let b = integers(&mut rng(3), 333 * width);
    let b_transposed = Memory { offset: 0, padding: 0, column_major: true }.store([333, width], &b);
    let expected = matrix.product(1.0, &b, 0.0, &[0.0; 450], width);
    for ctx in contexts() {
        for (mode_a, mode_b) in modes.into_iter().flat_map(|a| modes.map(|b| (a, b))) {
            let a = if mode_a == TransposeMode::None { matrix.clone() } else { matrix.transposed() };
            let b = match mode_b {
                TransposeMode::None => array_of(ctx, DType::F32, &[333, width], &b),
                _ => array_of(ctx, DType::F32, &[width, 333], &b_transposed[..b.len()]),
            };
            let mut c = ctx.full([150, width], f32::NAN)?;
            ctx.spmm(&a.on(ctx, DType::F32)?, &b).mode_a(mode_a).mode_b(mode_b).run(&mut c)?;
            assert_same(&floats(&c), &expected, &format!("{mode_a:?}, {mode_b:?}, {ctx:?}"));
        }
    }
    Ok(())
}

#[test]
fn vectors_that_are_views() -> Result<()> {
    let matrix = Triplets::skewed([150, 333]);
    let (x, y) = (integers(&mut rng(4), 999), integers(&mut rng(5), 300));
    for ctx in contexts() {
        let (a, x_array) = (matrix.on(ctx, DType::F32)?, array_of(ctx, DType::F32, &[999], &x));
        for step in [1, -1] {
            let visit = |len: usize, by: usize| -> Vec<usize> {
                (0..len).step_by(by).map(|at| if step > 0 { at } else { len - 1 - at }).collect()
            };
            let pick = |values: &[f64], by| visit(values.len(), by).iter().map(|&at| values[at]).collect::<Vec<_>>();
            let mut expected = y.clone();
            let product = matrix.product(1.0, &pick(&x, 3), 1.0, &pick(&y, 2), 1);
            visit(300, 2).into_iter().zip(product).for_each(|(at, value)| expected[at] = value);

            let mut y_array = array_of(ctx, DType::F32, &[300], &y);
            let before = y_array.clone();
            let y_view = y_array.view_mut().slice([Slice::range(None, None, 2 * step)])?;
            ctx.spmv(&a, &x_array.slice([Slice::range(None, None, 3 * step)])?).beta(1).run(y_view)?;
            assert_same(&floats(&y_array), &expected, &format!("step {step}, {ctx:?}"));
            assert_same(&floats(&before), &y, "a clone keeps its values");
        }
        let twos = ctx.array(&[0.0f32, 2.0])?.slice(s![1..])?.broadcast_to([333])?;
        assert_same(&floats(&a.matmul(&twos)?), &matrix.product(1.0, &[2.0; 333], 0.0, &[0.0; 150], 1), "broadcast");
    }
    Ok(())
}

/// The full row sums to more than a narrow accumulator could count, and each result is rounded once.
#[test]
fn narrow_types_accumulate_in_float32() -> Result<()> {
    use DType::{BF16, F16, F32};
    let matrix = Triplets::skewed([151, 20_001]);
    let round = |dtype, value: f64| match dtype {
        F16 => Scalar::from(value).cast::<treefold::f16>().to_f64(),
        BF16 => Scalar::from(value).cast::<treefold::bf16>().to_f64(),
        _ => value,
    };
    for ctx in [cpu(), tiny_gpu(), discrete_gpu()] {
        for ([a_type, b_type, c_type], width) in
            [([F16; 3], 1), ([F16, F16, F32], 4), ([BF16; 3], 4), ([F32, BF16, F16], 3)]
        {
            let (b, c) = (integers(&mut rng(6), 20_001 * width), integers(&mut rng(7), 151 * width));
            let (a, b_array) = (matrix.on(ctx, a_type)?, array_of(ctx, b_type, &[20_001, width], &b));
            let mut c_array = array_of(ctx, c_type, &[151, width], &c);
            ctx.spmm(&a, &b_array).alpha(0.25).beta(3).run(&mut c_array)?;
            let expected = matrix.product(0.25, &b, 3.0, &c, width).into_iter().map(|value| round(c_type, value));
            assert_same(
                &floats(&c_array),
                &expected.collect::<Vec<_>>(),
                &format!("{a:?} x {b_type} to {c_type}, {ctx:?}"),
            );
            assert_eq!(a.matmul(&b_array)?.dtype(), if a_type == b_type { a_type } else { F32 });
        }
    }
    Ok(())
}

#[test]
fn float32_operands_can_be_summed_in_float64() -> Result<()> {
    for ctx in [cpu(), gpu()].into_iter().filter(|ctx| has_float64(ctx)) {
        let a = ctx.sparse_csr([1, 3], &[0, 3], &[0, 1, 2], &[1e8f32, 1.5, -1e8])?;
        let (x, mut y) = (ctx.full([3], 1.0f32)?, ctx.full([1], 1.0f32)?);
        ctx.spmv(&a, &x).compute_type(DType::F64).beta(1).run(&mut y)?;
        assert_eq!(y.to_vec().wait()?, [2.5]);
    }
    Ok(())
}

#[test]
fn products_by_a_plan_chain_without_transfers_or_allocations() -> Result<()> {
    // A context of its own, since other tests move the counters of the shared ones.
    let ctx = request(Device::Gpu).wait()?;
    let mut matrix = Triplets::skewed([333, 333]);
    matrix.values.fill(1.0);
    let a = matrix.on(&ctx, DType::F32)?;
    let (mut x, mut y) = (ctx.full([333], 1.0f32)?, ctx.zeros::<f32>([333])?);
    let plan = ctx.spmv(&a, &x).plan()?;
    assert!((1..2000).contains(&plan.bytes()), "{} bytes", plan.bytes());

    let (before, mut expected) = (ctx.counters(), vec![1.0; 333]);
    for _ in 0..3 {
        ctx.spmv(&a, &x).with_plan(&plan).run(&mut y)?;
        std::mem::swap(&mut x, &mut y);
        expected = matrix.product(1.0, &expected, 0.0, &expected, 1);
    }
    let moved =
        |counters: treefold::Counters| (counters.bytes_uploaded, counters.bytes_downloaded, counters.bytes_requested);
    assert_eq!(moved(ctx.counters()), moved(before));
    assert_same(&floats(&x), &expected, "the third power");
    Ok(())
}

#[test]
fn threads_share_a_plan() -> Result<()> {
    let (ctx, matrix) = (gpu(), Triplets::skewed([150, 333]));
    let a = matrix.on(ctx, DType::F32)?;
    let plan = ctx.spmv(&a, &ctx.zeros::<f32>([333])?).plan()?;
    let work = |seed| -> Result<()> {
        let x = integers(&mut rng(seed), 333);
        let (x_array, mut y) = (array_of(ctx, DType::F32, &[333], &x), ctx.zeros::<f32>([150])?);
        (0..50).try_for_each(|_| ctx.spmv(&a, &x_array).with_plan(&plan).beta(1).run(&mut y))?;
        assert_same(&floats(&y), &matrix.product(50.0, &x, 0.0, &[0.0; 150], 1), "50 products");
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = [0, 1, 2, 3].map(|seed| scope.spawn(move || work(seed)));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
fn auto_takes_float64_from_a_gpu_without_it_to_the_cpu() -> Result<()> {
    let mut eager = CostModel::default();
    (eager.opening, eager.compiling, eager.round_trip) = (0.0, 0.0, 0.0);
    (eager.staging_rate, eager.transfer_rate) = (f64::MAX, f64::MAX);
    let ctx = request(Device::Auto).cost_model(eager).optional_features(false).wait()?;
    let a = ctx.sparse_coo([2, 2], &[0, 0, 1], &[0, 1, 0], &[1.0f32, 2.0, 3.0])?;
    let first = a.matmul(&ctx.array(&[1.0f32, 10.0])?)?;
    let second = a.cast(DType::F64)?.matmul(&first)?;
    assert!(first.is_on_gpu() && !second.is_on_gpu());
    assert_eq!(floats(&second), [27.0, 63.0]);
    Ok(())
}

#[test]
fn wrong_arguments_are_refused_before_anything_is_written() -> Result<()> {
    for ctx in both_sides() {
        let a = Triplets::even([4, 6], 2).on(ctx, DType::F32)?;
        let (b, x) = (ctx.zeros::<f32>([6, 3])?, ctx.zeros::<f32>([6])?);
        let (mut c, mut y) = (ctx.full([4, 3], 7.0f32)?, ctx.full([4], 7.0f32)?);
        assert_refused(
            ctx.spmm(&a, &b).mode_a(TransposeMode::Transpose).run(&mut c),
            "shape",
            "6 x 3, and the product needs 4 x 3",
        );
        assert_refused(ctx.spmm(&a, &b).run(&mut ctx.zeros::<f32>([3, 4])?), "shape", "C is 3 x 4");
        assert_refused(ctx.spmm(&a, MatMulOperand::new(&b).offset(1)).run(&mut c), "shape", "needs 19 elements");
        assert_refused(ctx.spmm(&a, &x).run(&mut y), "shape", "spmv");
        assert_refused(ctx.spmv(&a, &ctx.zeros::<f32>([7])?).run(&mut y), "shape", "x needs the shape [6], not [7]");
        assert_refused(ctx.spmv(&a, &x).run(&mut c), "shape", "y needs the shape [4], not [4, 3]");
        assert_refused(a.matmul(&c), "shape", "not [4, 3]");
        assert_refused(a.matmul(&ctx.zeros::<i32>([6])?), "type", "not int32");
        assert_refused(ctx.spmv(&a, &x).compute_type(DType::F16).run(&mut y), "type", "not float16");
        assert_refused(
            ctx.spmv(&a, &ctx.zeros::<f64>([6])?).compute_type(DType::F32).run(&mut y),
            "type",
            "must be float64",
        );
        assert_refused(a.matmul(&gpu().zeros::<f32>([6])?), "context_mismatch", "");
        assert_refused(gpu().spmv(&a, &x).run(&mut y), "context_mismatch", "");

        let plan = ctx.spmv(&a, &x).plan()?;
        assert_refused(ctx.spmm(&a, &b).with_plan(&plan).run(&mut c), "argument", "for 1 columns in float32, not 3");
        assert_refused(ctx.spmv(&a.cast(DType::F16)?, &x).with_plan(&plan).run(&mut y), "argument", "another matrix");
        assert_eq!((floats(&c), floats(&y)), (vec![7.0; 12], vec![7.0; 4]));
    }
    Ok(())
}
