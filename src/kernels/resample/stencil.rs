//! The weight of an element by its distance from the centre of a cell. The shaders' side is `resample/stencil.wgsl`.

use super::Resampling;
use super::real::Real;

/// The weights of one method along one axis. Lengths are in any one unit.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stencil {
    pub(super) method: Resampling,
    /// From one element to the next.
    pub(super) pitch: f64,
    /// The length of a cell.
    pub(super) cell: f64,
}

impl Resampling {
    pub(super) fn picks(self) -> bool {
        matches!(self, Resampling::Nearest | Resampling::Mode)
    }

    pub(super) fn is_by_area(self) -> bool {
        matches!(self, Resampling::Average | Resampling::Sum)
    }

    /// A result has a value if more than this share of its weights has. Those of both signs can nearly cancel, and
    /// dividing by their sum would magnify the values without bound. It is not a half, which the straight side of a hole
    /// leaves exactly, so that rounding would decide.
    pub(super) fn least_share(self) -> f64 {
        if matches!(self, Resampling::Cubic | Resampling::Lanczos) { 0.45 } else { 0.0 }
    }
}

impl Stencil {
    /// The distance at which the weights end.
    pub(super) fn radius(self) -> f64 {
        let unit = self.pitch.max(self.cell);
        match self.method {
            Resampling::Nearest => self.pitch / 2.0,
            Resampling::Mode => unit / 2.0,
            Resampling::Average | Resampling::Sum => (self.pitch + self.cell) / 2.0,
            Resampling::Bilinear => unit,
            Resampling::Cubic => 2.0 * unit,
            Resampling::Lanczos => 3.0 * unit,
        }
    }

    /// The most elements within that distance of a point.
    pub(super) fn taps(self) -> usize {
        (2.0 * self.radius() / self.pitch).ceil() as usize
    }

    /// A weight up to this is only the rounding of a distance at which it is 0.
    pub(super) fn negligible<R: Real>(self) -> f64 {
        R::SLACK * self.radius() / if self.method.is_by_area() { 1.0 } else { self.pitch.max(self.cell) }
    }

    /// Replaces each distance by its weight. By area that is the length of the overlap, and otherwise 1 at the centre.
    #[inline(always)]
    pub(super) fn weigh<R: Real>(self, distances: &mut [R]) {
        let (zero, one, unit) = (R::of(0.0), R::of(1.0), R::of(self.pitch.max(self.cell)));
        let distances = distances.iter_mut();
        match self.method {
            Resampling::Bilinear => distances.for_each(|it| *it = (one - it.magnitude() / unit).at_least(zero)),
            Resampling::Cubic => distances.for_each(|it| *it = keys(it.magnitude() / unit)),
            Resampling::Lanczos => {
                for distance in distances {
                    *distance = lanczos(*distance / unit);
                }
            }
            _ => {
                let (radius, longest) = (R::of(self.radius()), R::of(self.pitch.min(self.cell)));
                distances.for_each(|it| *it = (radius - it.magnitude()).at_least(zero).at_most(longest));
            }
        }
    }
}

/// Like the next, it is in factors so as to be exactly 0 at the other elements.
#[inline(always)]
fn keys<R: Real>(x: R) -> R {
    let (one, rest) = (R::of(1.0), (R::of(2.0) - x).at_least(R::of(0.0)));
    (one - x) * if x < one { one + x * (one - R::of(1.5) * x) } else { R::of(0.5) * rest * rest }
}

#[inline(always)]
fn lanczos<R: Real>(x: R) -> R {
    let (one, u) = (R::of(1.0), (x * x).at_most(R::of(9.0)));
    let mut series = R::of(0.0);
    for &term in R::LANCZOS.iter().rev() {
        series = (series + R::of(term)) * u;
    }
    let last = (R::of(9.0) - u) * R::of(1.0 / 9.0);
    (one - u) * (one - u * R::of(0.25)) * (last * last) * (one + series)
}
