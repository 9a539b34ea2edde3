//! Functions of the 3 × 3 pixels around each, as one expression over nine views of the heights.

use treefold::{DType, DynArray, Operand, Result};

use super::frame::{Frame, Site, part_of};

/// atan(t) / t in degrees, as a polynomial in t² for t from 0 to 1. The highest power comes first.
const ARCTANGENT: [f32; 9] =
    [0.163_282, -0.920_661_5, 2.446_038_7, -4.299_639_7, 6.096_804, -8.138_088, 11.454_927, -19.098_444, 57.295_78];

#[derive(Clone, Copy, Debug)]
pub(super) enum Terrain {
    Slope,
    Aspect,
    /// With the place of the sun in degrees.
    Hillshade {
        azimuth: f64,
        altitude: f64,
    },
    Curvature,
    Tpi,
    Tri,
    Roughness,
    Sobel,
}

impl Terrain {
    pub const ALL: [Self; 8] = [
        Self::Slope,
        Self::Aspect,
        Self::Hillshade { azimuth: 315.0, altitude: 45.0 },
        Self::Curvature,
        Self::Tpi,
        Self::Tri,
        Self::Roughness,
        Self::Sobel,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Slope => "slope",
            Self::Aspect => "aspect",
            Self::Hillshade { .. } => "hillshade",
            Self::Curvature => "curvature",
            Self::Tpi => "tpi",
            Self::Tri => "tri",
            Self::Roughness => "roughness",
            Self::Sobel => "sobel",
        }
    }

    /// Whether it needs the size of pixels.
    pub fn measures(self) -> bool {
        matches!(self, Self::Slope | Self::Aspect | Self::Hillshade { .. } | Self::Curvature)
    }

    /// The values of `frame`, with NaN where there is none. `heights` are floats in units of so many metres, with one
    /// more pixel on each side, and NaN where they are missing.
    pub fn apply(self, heights: &DynArray, unit: f64, frame: &Frame, site: &Site) -> Result<DynArray> {
        let (z, spacing) = (Stencil::over(heights)?, Spacing { site, frame, unit });
        let values = match self {
            Self::Slope => {
                let [east, north] = spacing.gradient(z.horn())?;
                let rise = (&east * &east + &north * &north).sqrt()?;
                angle(&rise, &1f32.into())?
            }
            Self::Aspect => {
                let [east, north] = spacing.gradient(z.horn())?;
                // Downhill, from north. A flat comes out as 0 / 0.
                let bearing = angle(&east.abs()?, &north.abs()?.into())?;
                let bearing = north.greater(0)?.select(180.0 - &bearing, &bearing)?;
                let bearing = east.greater(0)?.select(360.0 - &bearing, &bearing)?;
                bearing.equal(360)?.select(0, &bearing)?
            }
            Self::Hillshade { azimuth, altitude } => {
                let [east, north] = spacing.gradient(z.horn())?;
                let [(to_east, to_north), (up, out)] = [azimuth, altitude].map(|angle| angle.to_radians().sin_cos());
                let facing = up - (&east * (to_east * out) + &north * (to_north * out));
                let light = facing / (&east * &east + &north * &north + 1.0).sqrt()?;
                (light.maximum(0)? * 254.0 + 1.5).floor()?
            }
            Self::Curvature => spacing.curvature(&z)?,
            Self::Tpi => sum(z.rises()) * -0.125 + 0.0,
            Self::Tri => sum(z.rises().map(|rise| &rise * &rise)).sqrt()?,
            Self::Roughness => {
                let highest = z.neighbours().try_fold(z.centre().clone(), |most, next| most.maximum(next))?;
                highest - z.neighbours().try_fold(z.centre().clone(), |least, next| least.minimum(next))?
            }
            Self::Sobel => {
                let [across, down] = z.horn();
                (&across * &across + &down * &down).sqrt()?
            }
        };
        z.centre().is_nan()?.select(f32::NAN, values)
    }
}

/// The nine pixels, row by row.
struct Stencil(Vec<DynArray>);

impl Stencil {
    fn over(heights: &DynArray) -> Result<Self> {
        let [rows, columns] = [0, 1].map(|axis| heights.shape()[axis] - 2);
        let view = |at: usize| part_of(heights, [at / 3..at / 3 + rows, at % 3..at % 3 + columns]);
        (0..9).map(view).collect::<Result<_>>().map(Self)
    }

    fn centre(&self) -> &DynArray {
        &self.0[4]
    }

    fn neighbours(&self) -> impl Iterator<Item = &DynArray> {
        self.0[..4].iter().chain(&self.0[5..])
    }

    fn rises(&self) -> impl Iterator<Item = DynArray> {
        self.neighbours().map(|neighbour| neighbour - self.centre())
    }

    /// Eight times the rise for each column, and for each row, by Horn's weights. Differences come first, so that
    /// great heights cost no digits.
    fn horn(&self) -> [DynArray; 2] {
        let z = &self.0;
        let (falling, rising) = (&z[8] - &z[0], &z[2] - &z[6]);
        let (across, down) = (&z[5] - &z[3], &z[7] - &z[1]);
        [(&falling + &rising) + (&across + &across), (&falling - &rising) + (&down + &down)]
    }
}

/// From differences between pixels to those over distances.
struct Spacing<'a> {
    site: &'a Site<'a>,
    frame: &'a Frame,
    unit: f64,
}

impl Spacing<'_> {
    /// `combine` takes the columns and the rows that are passed in a metre to the east, and in one to the north.
    fn factors<const N: usize>(&self, combine: impl Fn([[f64; 2]; 2]) -> [f64; N]) -> Result<[Operand; N]> {
        let ground = self.site.ground();
        let unit = if ground.is_measured() { self.unit } else { 1.0 };
        let [across, down] = self.frame.pixel.map(|pixels| pixels as f64);
        let at = |position| {
            let [[a, c], [b, d]] = ground.steps(position);
            let area = a * d - b * c;
            let inverse = [[d / across, -c / down], [-b / across, a / down]].map(|it| it.map(|it| it / area));
            combine(inverse).map(|factor| (factor * unit) as f32)
        };
        match ground.steps_vary() {
            [false, false] => Ok(at([0.0; 2]).map(Operand::from)),
            varies => Ok(self.site.tabulate(self.frame, varies, at)?.map(Operand::from)),
        }
    }

    /// The rise in a metre to the east, and in one to the north.
    fn gradient(&self, [across, down]: [DynArray; 2]) -> Result<[DynArray; 2]> {
        let (across, down) = (across.cast_to(DType::F32)?, down.cast_to(DType::F32)?);
        if self.site.ground().is_upright() {
            let [east, north] = self.factors(|[[east, _], [_, north]]| [east / 8.0, north / 8.0])?;
            return Ok([across * east, down * north]);
        }
        let [a, b, c, d] = self.factors(|[[a, b], [c, d]]| [a, b, c, d].map(|factor| factor / 8.0))?;
        Ok([&across * a + &down * b, &across * c + &down * d])
    }

    /// -100 times the Laplacian, as in ArcGIS.
    fn curvature(&self, stencil: &Stencil) -> Result<DynArray> {
        let z = &stencil.0;
        let bend = |before: usize, after: usize| ((&z[4] - &z[before]) + (&z[4] - &z[after])).cast_to(DType::F32);
        let twist = ((&z[2] - &z[0]) + (&z[6] - &z[8])).cast_to(DType::F32)?;
        let [across, down, skew] = self.factors(|[[a, b], [c, d]]| {
            [a * a + c * c, b * b + d * d, 0.5 * (a * b + c * d)].map(|factor| 100.0 * factor)
        })?;
        Ok(bend(3, 5)? * across + bend(1, 7)? * down + twist * skew)
    }
}

fn sum(terms: impl Iterator<Item = DynArray>) -> DynArray {
    terms.reduce(|sum, term| sum + term).expect("a pixel has neighbours")
}

/// The degrees of atan2 for sides that are not negative. The crate's own goes through f64, one element at a time.
fn angle(opposite: &DynArray, adjacent: &Operand) -> Result<DynArray> {
    let is_steep = opposite.greater(adjacent.clone())?;
    let ratio = is_steep.select(adjacent.clone(), opposite)? / is_steep.select(opposite, adjacent.clone())?;
    let squared = &ratio * &ratio;
    let first = &squared * ARCTANGENT[0] + ARCTANGENT[1];
    let degrees = ARCTANGENT[2..].iter().fold(first, |sum, &coefficient| sum * &squared + coefficient) * ratio;
    is_steep.select(90.0 - &degrees, &degrees)
}
