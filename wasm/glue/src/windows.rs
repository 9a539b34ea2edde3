//! Filters, padding and resampling, which `algorithms.rs` calls by name.

use treefold::{DynArray, Edge, Error, Filter, Focal, Neighbourhood, PerAxis, Scalar};

use crate::convert::{Options, Result, set, switch, take_array, unknown};

/// The edge, which the option `constant` implies, and that constant.
fn outside(options: &Options) -> Result<Option<(Edge, Scalar)>> {
    match (options.parsed("edge")?, options.scalar("constant")) {
        (Some(_), _) | (_, Some(_)) if options.flag("skipOutside") => Err(conflict("an edge or skipOutside")),
        (None | Some(Edge::Constant), Some(constant)) => Ok(Some((Edge::Constant, constant))),
        (_, Some(_)) => Err(conflict("a constant or another edge")),
        (edge, None) => Ok(edge.map(|edge| (edge, 0.into()))),
    }
}

fn conflict(choice: &str) -> crate::convert::Failure {
    Error::Argument(format!("give {choice}, not both")).into()
}

/// Sets that on any builder.
macro_rules! with_outside {
    ($builder:expr, $options:expr) => {
        outside($options)?.into_iter().fold($builder, |builder, (edge, constant)| builder.constant(constant).edge(edge))
    };
}

fn lengths(options: &Options) -> Vec<usize> {
    options.numbers("size").unwrap_or_default().iter().map(|&length| length as usize).collect()
}

/// The result of a call, unless it is none of these. The option `arrays` has its kernels or coordinates.
pub fn call(array: &DynArray, name: &str, options: &Options) -> Result<Option<DynArray>> {
    let arrays = || Vec::from_iter(options.list("arrays").unwrap_or_default().iter().filter_map(|it| take_array(&it)));
    let (op, integer) = (options.text("op").unwrap_or_default(), |name| options.number(name).unwrap_or(0.0) as isize);
    let filter = match name {
        "correlate" | "convolve" => match (&arrays()[..], name == "convolve") {
            ([kernel], false) => array.correlate(kernel),
            ([kernel], true) => array.convolve(kernel),
            ([first, second], false) => array.correlate_separable(first, second),
            ([first, second], true) => array.convolve_separable(first, second),
            _ => return Err(unknown("kernel")),
        },
        "gaussian" => array.gaussian(match options.number("sigma") {
            Some(sigma) => PerAxis::All(sigma),
            None => PerAxis::Each(options.numbers("sigma").unwrap_or_default()),
        }),
        "sobel" => array.sobel(integer("axis")),
        "focal" => array.focal(statistic(&op)?, neighbourhood(options)?),
        "pad" => {
            let lengths = lengths(options);
            return Ok(Some(match outside(options)?.unwrap_or((Edge::Constant, 0.into())) {
                (Edge::Constant, constant) => array.pad_with(lengths.as_chunks().0, constant)?,
                (edge, _) => array.pad(lengths.as_chunks().0, edge)?,
            }));
        }
        "roll" => return Ok(Some(array.roll(integer("shift"), integer("axis"))?)),
        "resize" => return Ok(Some(with_outside!(array.resize(lengths(options), op.parse()?), options).to_array()?)),
        "sample" => {
            let [rows, columns] = &arrays()[..] else { return Err(unknown("coordinates")) };
            let cell = options.numbers("cell").and_then(|sides| <[f64; 2]>::try_from(sides).ok());
            let sampling = set!(array.sample(rows, columns, op.parse()?), cell => cell);
            return Ok(Some(with_outside!(sampling, options).to_array()?));
        }
        _ => return Ok(None),
    };
    Ok(Some(configured(filter, options)?.to_array()?))
}

fn configured(filter: Filter, options: &Options) -> Result<Filter> {
    let axes = options.numbers("axes").map(|axes| Vec::from_iter(axes.iter().map(|&axis| axis as isize)));
    let filter = set!(with_outside!(filter, options), axes => axes, options.number("parameter") => parameter);
    Ok(switch!(filter, options,
        "skipOutside" => skip_outside, "inside" => inside, "skipNaN" => skip_nan, "fillGaps" => fill_gaps))
}

/// JavaScript spells `min_max` as `minMax`.
fn statistic(name: &str) -> Result<Focal> {
    let spelt = |op: &&treefold::ReductionOp| op.name().replace('_', "").eq_ignore_ascii_case(name);
    Ok(treefold::ReductionOp::ALL.iter().find(spelt).map_or_else(|| name.parse(), |&op| Ok(op.into()))?)
}

fn neighbourhood(options: &Options) -> Result<Neighbourhood> {
    let side = options.count("size");
    let Some(members) = options.numbers("footprint") else {
        return Ok(side.map_or_else(|| lengths(options)[..].into(), Neighbourhood::from));
    };
    let shape = side.map_or_else(|| lengths(options), |side| vec![side; 2]);
    Ok(Neighbourhood::footprint(shape, &Vec::from_iter(members.iter().map(|&member| member != 0.0)))?)
}
