//! Lengths and areas on the figure of the Earth. Angles are in radians.

#[derive(Clone, Copy, Debug)]
pub(super) struct Ellipsoid {
    /// The equator's radius, in metres.
    pub radius: f64,
    pub flattening: f64,
}

impl Ellipsoid {
    pub const WGS84: Self = Self { radius: 6_378_137.0, flattening: 1.0 / 298.257_223_563 };

    fn eccentricity_squared(self) -> f64 {
        self.flattening * (2.0 - self.flattening)
    }

    /// The metres in a radian of longitude and in one of latitude.
    pub fn lengths_at(self, latitude: f64) -> [f64; 2] {
        let (squared, (sine, cosine)) = (self.eccentricity_squared(), latitude.sin_cos());
        let narrowing = 1.0 - squared * sine * sine;
        let normal = self.radius / narrowing.sqrt();
        [normal * cosine, normal * (1.0 - squared) / narrowing]
    }

    /// The square metres between the equator and a parallel, in a radian of longitude.
    pub fn area_below(self, latitude: f64) -> f64 {
        let (squared, sine) = (self.eccentricity_squared(), latitude.sin());
        let eccentricity = squared.sqrt();
        let stretched = if squared > 0.0 { (eccentricity * sine).atanh() / eccentricity } else { sine };
        0.5 * self.radius * self.radius * (1.0 - squared) * (sine / (1.0 - squared * sine * sine) + stretched)
    }

    /// The metres from the centre of the point at which the surface faces in this direction.
    pub fn point_facing(self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let flat = 1.0 - self.eccentricity_squared();
        let normal = self.radius / (x * x + y * y + flat * z * z).sqrt();
        [normal * x, normal * y, normal * flat * z]
    }

    /// The latitude of a point of the surface.
    pub fn latitude_of(self, [x, y, z]: [f64; 3]) -> f64 {
        z.atan2((1.0 - self.eccentricity_squared()) * (x * x + y * y).sqrt())
    }
}
