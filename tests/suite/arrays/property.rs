//! Seeded random expressions over random views, against the reference. All values are exact on every device.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use treefold::DType::{self, *};
use treefold::{BinaryOp, Context, DynArray, Slice, UnaryOp, Wait};

use super::plain::{self, Plain, Value};
use crate::support::{cpu, discrete_gpu, gpu, rng, tiny_gpu};

/// Up to here, products and sums of whole numbers are exact in `f32`, however a compiler rearranges them.
const EXACT: f64 = 2048.0;

/// A view that has `shape`, in terms of a stored array: each axis is stepped, and then the axes are permuted.
pub struct View {
    pub stored_shape: Vec<usize>,
    /// For each stored axis, the first position and the step.
    steps: Vec<(usize, isize)>,
    /// The stored axis behind each of the view's.
    order: Vec<usize>,
    shape: Vec<usize>,
}

impl View {
    pub fn random(rng: &mut StdRng, shape: &[usize]) -> View {
        let mut order: Vec<usize> = (0..shape.len()).collect();
        if rng.random_bool(0.4) {
            order.shuffle(rng);
        }
        let (mut stored_shape, mut steps) = (vec![0; shape.len()], vec![(0, 1); shape.len()]);
        let is_plain = rng.random_bool(0.3);
        for (&extent, &axis) in shape.iter().zip(&order) {
            let step: isize = if is_plain { 1 } else { *[1, 1, 1, -1, 2, -3].choose(rng).unwrap() };
            let [before, after] = [(); 2].map(|()| if is_plain { 0 } else { *[0, 0, 1, 4].choose(rng).unwrap() });
            let reach = (extent - 1) * step.unsigned_abs();
            stored_shape[axis] = before + reach + 1 + after;
            steps[axis] = (if step > 0 { before } else { before + reach }, step);
        }
        View { stored_shape, steps, order, shape: shape.to_vec() }
    }

    pub fn slices(&self) -> Vec<Slice> {
        let slice = |(axis, &(first, step)): (usize, &(usize, isize))| {
            let extent = self.shape[self.order.iter().position(|&stored| stored == axis).unwrap()];
            let end = first as isize + (extent as isize - 1) * step + step.signum();
            Slice::range(Some(first as isize), (end >= 0).then_some(end), step)
        };
        self.steps.iter().enumerate().map(slice).collect()
    }

    pub fn axes(&self) -> Vec<isize> {
        self.order.iter().map(|&axis| axis as isize).collect()
    }

    pub fn stored_index(&self, index: &[usize]) -> Vec<usize> {
        let mut stored = vec![0; index.len()];
        for (&at, &axis) in index.iter().zip(&self.order) {
            stored[axis] = self.steps[axis].0.strict_add_signed(at as isize * self.steps[axis].1);
        }
        stored
    }
}

#[derive(Clone)]
pub struct Pair {
    pub array: DynArray,
    pub plain: Plain,
}

pub fn random_shape(rng: &mut StdRng) -> Vec<usize> {
    let large: [&[usize]; 5] = [&[40_003], &[132, 260], &[161, 131], &[6001, 3], &[3, 70, 96]];
    match rng.random_bool(0.25) {
        true => large.choose(rng).unwrap().to_vec(),
        false => (0..rng.random_range(0..=4)).map(|_| *[1, 2, 3, 4, 5, 8, 17].choose(rng).unwrap()).collect(),
    }
}

/// A view of new data that broadcasts to `shape`.
pub fn random_operand(rng: &mut StdRng, ctx: &Context, dtype: DType, shape: &[usize]) -> Pair {
    let skipped = if rng.random_bool(0.2) { rng.random_range(0..=shape.len()) } else { 0 };
    let shape: Vec<_> = shape[skipped..].iter().map(|&extent| if rng.random_bool(0.15) { 1 } else { extent }).collect();
    let view = View::random(rng, &shape);
    let stored = Plain::random(rng, dtype, &view.stored_shape, 9);
    let array = stored.on(ctx).slice(view.slices()).unwrap().permute(view.axes()).unwrap();
    Pair { array, plain: Plain::from_fn(dtype, &shape, |index| stored.at(&view.stored_index(index))) }
}

/// One more operation on the newest array and any others, unless their types do not have it.
fn random_step(rng: &mut StdRng, pool: &[Pair]) -> Option<(String, Pair)> {
    use {BinaryOp::*, UnaryOp::*};
    let (a, b, c) = (pool.last()?, pool.choose(rng)?, pool.choose(rng)?);
    let pair = |array: DynArray, element: &dyn Fn(&[usize]) -> Value| Pair {
        plain: Plain::from_fn(array.dtype(), array.shape(), element),
        array,
    };
    let op = *[Add, Subtract, Multiply, Minimum, Maximum, Less, Equal, GreaterEqual, Xor, BitAnd, BitOr].choose(rng)?;
    Some(match rng.random_range(0..10) {
        0 => {
            let op = *[Negate, Abs, Sign, Not, Floor].choose(rng)?;
            (op.to_string(), pair(op.apply(&a.array).ok()?, &|at| plain::unary(op, a.plain.at(at))))
        }
        1 => {
            let dtype = *DType::ALL.choose(rng)?;
            (format!("to {dtype}"), pair(a.array.cast_to(dtype).ok()?, &|at| a.plain.at(at)))
        }
        2 => {
            let element = |at: &[usize]| if c.plain.at(at).real() != 0.0 { a.plain.at(at) } else { b.plain.at(at) };
            ("select".into(), pair(c.array.select(&a.array, &b.array).ok()?, &element))
        }
        3 => {
            let scalar: u8 = rng.random_range(0..5);
            let element = |at: &[usize]| plain::binary(op, Value::Int(scalar.into()), a.plain.at(at));
            (format!("{scalar} {op}"), pair(op.apply(scalar, &a.array).ok()?, &element))
        }
        4 => {
            let last = a.plain.shape.len().checked_sub(1)?;
            let mirror = |at: &[usize]| a.plain.at(&[&at[..last], &[a.plain.shape[last] - 1 - at[last]]].concat());
            ("flip".into(), pair(a.array.flip(-1).ok()?, &mirror))
        }
        _ => {
            let element = |at: &[usize]| plain::binary(op, a.plain.at(at), b.plain.at(at));
            (format!("{op} {:?}", b.array), pair(op.apply(&a.array, &b.array).ok()?, &element))
        }
    })
}

fn check_expressions(ctx: &Context, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let rng = &mut rng(seed);
        let shape = random_shape(rng);
        let types: &[DType] = [&[F32][..], &[U8, I8, Bool], &[I16, U16, F32, F16], &[I32, U32, I64, U8], &[U64, U16]]
            .choose(rng)
            .unwrap();
        let operand = |_| {
            let dtype = *types.choose(rng).unwrap();
            random_operand(rng, ctx, dtype, &shape)
        };
        let mut pool: Vec<_> = (0..1 + seed % 9).map(operand).collect();
        let mut case = format!("seed {seed}: {:?}", pool.last().unwrap().array);
        for _ in 0..3 * pool.len() {
            let Some((name, step)) = random_step(rng, &pool) else { continue };
            let dtype = step.array.dtype();
            let is_exact = !dtype.is_float() || step.plain.values.iter().all(|value| value.real().abs() <= EXACT);
            // Not every GPU has f64 arithmetic.
            if is_exact && (dtype != F64 || std::ptr::eq(ctx, cpu())) {
                case += &format!(", {name}");
                pool.push(step);
            }
        }
        let Pair { array, plain } = pool.last().unwrap();
        plain.assert_is(array, &case);
        if seed % 4 == 0 {
            let greatest = plain.values.iter().map(|value| value.real()).fold(f64::NEG_INFINITY, f64::max);
            assert_eq!(array.max().wait().unwrap().to_f64(), greatest, "{case}");
        }
    }
}

#[test]
fn random_expressions_on_the_cpu() {
    check_expressions(cpu(), 0..300);
}

#[test]
fn random_expressions_on_a_gpu() {
    check_expressions(tiny_gpu(), 300..330);
    check_expressions(gpu(), 330..340);
    check_expressions(discrete_gpu(), 340..350);
}
