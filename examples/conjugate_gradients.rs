//! Solves Poisson's equation on a square by conjugate gradients.
//!
//! Vectors and step lengths stay on the device. The host reads one number every 25 iterations, to know when to stop.
//!
//! `cargo run --release --example conjugate_gradients`

use treefold::{Array, Context, Device, Result, SparseMatrix, Wait};

const SIDE: usize = 128;
const TOLERANCE: f32 = 1e-6;
const ITERATIONS_PER_READ: usize = 25;
const MAX_ITERATIONS: usize = 2000;

/// Makes a problem with a known solution, and solves it.
pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let ctx = Context::new(Device::Auto).wait()?;
    let a = laplacian(&ctx)?;
    let solution = ctx.uniform::<f32>([SIDE * SIDE], 1)?.eval()?;
    let b = a.matmul(&solution)?.typed::<f32>()?;

    let (x, iterations) = solve(&a, &b)?.ok_or("the iteration did not converge")?;
    let error = (&x - &solution).nrm2().wait()? / solution.nrm2().wait()?;
    println!("{} unknowns on {}", SIDE * SIDE, ctx.device_info().name());
    println!("within {iterations} iterations, relative error {error:.1e}");
    Ok(())
}

/// The five-point stencil, with zeros on the boundary.
pub fn laplacian(ctx: &Context) -> Result<SparseMatrix> {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for point in 0..SIDE * SIDE {
        let (y, x) = (point / SIDE, point % SIDE);
        let neighbours = [(y.wrapping_sub(1), x), (y, x.wrapping_sub(1)), (y, x + 1), (y + 1, x)];
        columns.push(point);
        values.push(4.0f32);
        for (y, x) in neighbours.into_iter().filter(|&(y, x)| y < SIDE && x < SIDE) {
            columns.push(y * SIDE + x);
            values.push(-1.0);
        }
        offsets.push(columns.len());
    }
    ctx.sparse_csr([SIDE * SIDE; 2], &offsets, &columns, &values)
}

/// The solution of `a x = b`, and the iterations after which it was seen to have converged.
pub fn solve(a: &SparseMatrix, b: &Array<f32>) -> Result<Option<(Array<f32>, usize)>> {
    let ctx = a.context();
    let (mut x, mut image) = (ctx.zeros::<f32>(b.shape())?, ctx.zeros::<f32>(b.shape())?);
    let scale = b.nrm2().wait()? as f32;
    if scale == 0.0 {
        return Ok(Some((x, 0)));
    }
    // With a `b` of length 1, no square underflows before the tolerance is reached.
    let mut residual = (b / scale).eval()?;
    let mut direction = residual.clone();
    let plan = ctx.spmv(a, &direction).plan()?;
    let goal = TOLERANCE * TOLERANCE;

    let mut squares = residual.dot(&residual).to_array()?;
    for iteration in 1..=MAX_ITERATIONS {
        // Until the host looks, the iteration goes on past its goal. It must stand still there, and not divide 0 by 0.
        let is_short = squares.greater(goal)?;
        ctx.spmv(a, &direction).with_plan(&plan).run(&mut image)?;
        let step = is_short.select(&(&squares / &direction.dot(&image).to_array()?), 0.0f32)?.eval()?;
        ctx.axpy(&step, &direction, &mut x)?;
        ctx.axpy(&-&step, &image, &mut residual)?;

        let before = std::mem::replace(&mut squares, residual.dot(&residual).to_array()?);
        let kept = is_short.select(&(&squares / &before), 0.0f32)?;
        direction.view_mut().update(|old| Ok(old * &kept + &residual))?;
        if iteration % ITERATIONS_PER_READ == 0 && squares.to_vec().wait()?[0] <= goal {
            return Ok(Some(((&x * scale).eval()?, iteration)));
        }
    }
    Ok(None)
}
