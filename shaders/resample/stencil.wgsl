// The weight of an element by its distance from a point: src/kernels/resample/stencil.rs.

fn weight_at(distance: Real, axis: Axis) -> Real {
    let scale = real(splat(axis.scale));
    if BY_AREA {
        return clamp(real(splat(axis.radius)) - abs(distance), Real(), scale);
    }
    let x = abs(distance) * scale;
    if CUBIC {
        let rest = max(2.0 - x, Real());
        return (1.0 - x) * select(0.5 * rest * rest, 1.0 + x * (1.0 - 1.5 * x), x < Real(1.0));
    }
    if LANCZOS {
        let u = min(x * x, Real(9.0));
        let last = (9.0 - u) * (1.0 / 9.0);
        let weight = (1.0 - u) * (1.0 - u * 0.25) * (last * last) * (1.0 + lanczos_series(u));
        // A driver may rearrange the factors, and so miss their zeros.
        return select(weight, select(Real(), Real(1.0), x == Real()), (x == floor(x)) | (x > Real(3.0)));
    }
    return max(1.0 - x, Real());
}
