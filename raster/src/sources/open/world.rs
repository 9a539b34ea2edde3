//! Places in plain text: world files, and MapInfo's tables.

use crate::geo::grid::ControlPoint;
use crate::{Crs, Grid, Problem, Transform, parse_nodata};

/// How far, in pixels, control points may lie from a transform that stands in for them. It is GDAL's choice.
const LARGEST_MISFIT: f64 = 0.25;

/// The number that a line starts with.
pub(super) fn number(line: &str) -> Option<f64> {
    let word = line.trim_start_matches('\u{feff}').split_whitespace().next()?;
    Some(parse_nodata(word)?.to_f64()).filter(|number| number.is_finite())
}

/// The six lines of a world file.
pub(super) fn transform(text: &str) -> Result<Transform, Problem> {
    let lines = text.split(['\r', '\n']).filter(|line| !line.trim().is_empty());
    match lines.take(6).map_while(number).collect::<Vec<_>>()[..] {
        // The last two place the centre of the first pixel.
        [a, d, b, e, x, y] if a * e != b * d => Ok(Transform::from_gdal([x, a, b, y, d, e]).moved_to(-0.5, -0.5)),
        [_, _, _, _, _, _] => Err(Problem::damaged("its pixels have no area")),
        _ => Err(Problem::damaged("a world file has six lines, each with a number")),
    }
}

/// Places a grid by the lines `(x,y) (column,row) Label "name"` of a `.tab` file, if it has any.
/// Its system stays in MapInfo's notation, so that what needs the system is refused and nothing assumes another.
pub(super) fn apply_table(text: &str, grid: &mut Grid) {
    let point = |line: &str| {
        let (numbers, _) = line.split_once("Label")?;
        let words = numbers.split(['(', ')', ',']).filter(|word| !word.trim().is_empty());
        let [x, y, column, row] = words.map(number).collect::<Option<Vec<_>>>()?[..] else { return None };
        Some(ControlPoint { pixel: [column, row], place: [x, y, 0.0] })
    };
    let points: Vec<_> = text.lines().filter_map(point).collect();
    if grid.crs.is_none() && !points.is_empty() {
        let system = text.lines().map(str::trim).find(|line| line.to_ascii_lowercase().starts_with("coordsys earth"));
        grid.crs = system.map(|line| Crs::Text(line.to_owned()));
    }
    match fit(&points) {
        Some(transform) => *grid = grid.clone().with_transform(transform),
        None if grid.control_points.is_empty() => grid.control_points = points.into(),
        None => {}
    }
}

/// The transform of least squares, if it passes close to all points.
fn fit(points: &[ControlPoint]) -> Option<Transform> {
    let rows: Vec<_> =
        points.iter().map(|point| [point.pixel[0], point.pixel[1], point.place[0], point.place[1]]).collect();
    let means = [0, 1, 2, 3].map(|i| rows.iter().map(|row| row[i]).sum::<f64>() / rows.len() as f64);
    let moment = |i: usize, j: usize| rows.iter().map(|row| (row[i] - means[i]) * (row[j] - means[j])).sum::<f64>();
    let determinant = moment(0, 0) * moment(1, 1) - moment(0, 1) * moment(0, 1);
    let slope =
        |i: usize, axis| (moment(i, axis) * moment(1 - i, 1 - i) - moment(1 - i, axis) * moment(0, 1)) / determinant;
    // Rounding must not turn an upright grid.
    let turn = |i: usize, axis| Some(slope(i, axis)).filter(|turn| turn.abs() > 1e-12 * slope(1 - i, axis).abs());
    let [b, d] = [turn(1, 2), turn(0, 3)].map(Option::unwrap_or_default);
    let centred = Transform::from_gdal([means[2], slope(0, 2), b, means[3], d, slope(1, 3)]);
    let transform = centred.moved_to(-means[0], -means[1]);
    let fits = |point: &ControlPoint| {
        let found = transform.locate(point.place[0], point.place[1]);
        found.iter().zip(point.pixel).all(|(found, pixel)| (found - pixel).abs() <= LARGEST_MISFIT)
    };
    (points.len() >= 3 && points.iter().all(fits)).then_some(transform)
}
