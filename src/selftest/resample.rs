//! Resampling. The weights are powers of two and the values whole, so every sum is exact.

use super::run::{Run, integers, values_of};
use crate::DType::*;
use crate::{Edge, Resampling, Result};

const HEIGHT: usize = 134;
const WIDTH: usize = 130;

pub(super) async fn resampling(run: &mut Run) -> Result<()> {
    // On the portable path the elements are beyond one binding.
    let values = integers(HEIGHT * WIDTH, 1, 200, 1);
    let x = run.array(U8, &[HEIGHT, WIDTH], &values)?;
    let at = |row: usize, column: usize| values[row % HEIGHT * WIDTH + column % WIDTH];
    let block = |row: usize, column: usize| {
        at(row, column) + at(row, column + 1) + at(row + 1, column) + at(row + 1, column + 1)
    };

    let corners = (0..HEIGHT).step_by(2).flat_map(|row| (0..WIDTH).step_by(2).map(move |column| (row, column)));
    let sums = values_of(x.resize([HEIGHT / 2, WIDTH / 2], Resampling::Sum).to_array()).await;
    run.exact("sums of blocks", sums, &Vec::from_iter(corners.map(|(row, column)| block(row, column))));

    let (rows, columns) = (integers(1001, 0, 300, 2), integers(1001, 0, 300, 3));
    let points = || rows.iter().zip(&columns).map(|(&row, &column)| (row as usize, column as usize));
    let between = [run.array(F32, &[1001], &rows)? + 0.5, run.array(F32, &[1001], &columns)? + 0.5];
    let sampled = |method| values_of(x.sample(&between[0], &between[1], method).edge(Edge::Wrap).to_array());
    let (means, nearest) = (sampled(Resampling::Bilinear).await, sampled(Resampling::Nearest).await);
    run.exact("bilinear samples", means, &Vec::from_iter(points().map(|(row, column)| block(row, column) / 4.0)));
    run.exact("nearest samples", nearest, &Vec::from_iter(points().map(|(row, column)| at(row + 1, column + 1))));
    Ok(())
}
