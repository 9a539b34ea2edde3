use rand::prelude::*;
use serde_json::{Value, json};
use treefold_zones::{PixelGrid, PixelRule, Placement};

use crate::support::*;

const SIZE: usize = 24;

fn place(geometries: &[Value]) -> Placement {
    layer(geometries).place(&plain_grid(SIZE)).unwrap()
}

fn cover(geometry: Value, rule: PixelRule) -> Vec<f64> {
    fractions(&place(&[geometry]).outlines()[0], rule, SIZE, SIZE)
}

fn star(rng: &mut StdRng, [x, y]: [f64; 2], radius: f64) -> Ring {
    let corners = rng.random_range(5..30);
    let corner = |index: i32| {
        let angle = (f64::from(index) + rng.random_range(0.1..0.9)) * std::f64::consts::TAU / f64::from(corners);
        let reach = radius * rng.random_range(0.5..1.0);
        [x + reach * angle.cos(), y + reach * angle.sin()]
    };
    (0..corners).map(corner).collect()
}

/// The reference: the ring cut by each side of the pixel in turn, then the shoelace formula.
fn area_in_pixel(ring: &Ring, pixel: usize) -> f64 {
    let mut ring: Ring = ring.iter().map(|[x, y]| [x - (pixel % SIZE) as f64, y - (pixel / SIZE) as f64]).collect();
    for _ in 0..4 {
        let mut kept = Vec::new();
        for (a, b) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            kept.extend((a[0] >= 0.0).then_some(*a));
            kept.extend(((a[0] >= 0.0) != (b[0] >= 0.0)).then(|| [0.0, a[1] + (b[1] - a[1]) * a[0] / (a[0] - b[0])]));
        }
        ring = kept.into_iter().map(|[x, y]| [y, 1.0 - x]).collect();
    }
    ring.iter().zip(ring.iter().cycle().skip(1)).map(|(a, b)| a[0] * b[1] - b[0] * a[1]).sum::<f64>().abs() / 2.0
}

/// The reference: whether a ray from the point crosses the ring an odd number of times.
fn holds(ring: &Ring, [x, y]: [f64; 2]) -> bool {
    let sides = ring.iter().zip(ring.iter().cycle().skip(1));
    let crossed =
        sides.filter(|(a, b)| (a[0] > x) != (b[0] > x) && y < a[1] + (x - a[0]) / (b[0] - a[0]) * (b[1] - a[1]));
    crossed.count() % 2 == 1
}

#[test]
fn every_rule_matches_its_reference_in_any_windows() {
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..200 {
        let center = [0; 2].map(|_| rng.random_range(0.0..SIZE as f64));
        let radius = 10f64.powf(rng.random_range(-1.0..1.4));
        let (shell, hole) = (star(&mut rng, center, radius), star(&mut rng, center, radius / 5.0));
        let rings = [&shell, &hole].map(|ring| if rng.random() { reversed(ring.clone()) } else { ring.clone() });
        let placement = place(&[polygon(&rings)]);
        assert_eq!(placement.warnings(), [""; 0]);

        let [fraction, by_center, touched] = [PixelRule::Fraction, PixelRule::Center, PixelRule::Touched].map(|rule| {
            let whole = fractions(&placement.outlines()[0], rule, SIZE, SIZE);
            assert_eq!(whole, fractions(&placement.outlines()[0], rule, SIZE, rng.random_range(1..9)));
            whole
        });
        for pixel in 0..SIZE * SIZE {
            let expected = area_in_pixel(&shell, pixel) - area_in_pixel(&hole, pixel);
            assert_close(fraction[pixel], expected, 1e-13);
            assert_eq!(touched[pixel], f64::from(expected > 1e-13));
            let middle = [pixel % SIZE, pixel / SIZE].map(|index| index as f64 + 0.5);
            assert_eq!(by_center[pixel], f64::from(holds(&shell, middle) && !holds(&hole, middle)));
        }
    }
}

#[test]
fn neighbours_share_each_centre_once() {
    let halves = [
        [rectangle([0.0, 0.0, 2.5, 24.0]), rectangle([2.5, 0.0, 24.0, 24.0])],
        [rectangle([0.0, 0.0, 24.0, 7.5]), rectangle([0.0, 7.5, 24.0, 24.0])],
        [vec![[0.0, 0.0], [24.0, 0.0], [24.0, 24.0]], vec![[0.0, 0.0], [24.0, 24.0], [0.0, 24.0]]],
    ];
    for pair in &halves {
        for rule in [PixelRule::Center, PixelRule::Fraction] {
            let [first, second] = pair.clone().map(|ring| cover(polygon(&[ring]), rule));
            assert!(first.iter().zip(second).all(|(a, b)| a + b == 1.0), "{pair:?} by {rule:?}");
        }
    }
}

#[test]
fn vertices_just_off_the_grid_lines_keep_the_area() {
    let mut rng = StdRng::seed_from_u64(2);
    for _ in 0..100 {
        let corners = [[2.0, 3.0], [9.0, 3.0], [9.0, 7.0], [5.0, 11.0], [2.0, 11.0]];
        let ring: Ring = corners.map(|corner| corner.map(|at| at + 1e-12 * f64::from(rng.random_range(-1..=1)))).into();
        let expected: f64 = (0..5).map(|i| ring[i][0] * ring[(i + 1) % 5][1] - ring[(i + 1) % 5][0] * ring[i][1]).sum();
        assert_close(cover(polygon(&[ring]), PixelRule::Fraction).iter().sum(), expected / 2.0, 1e-13);
    }
}

#[test]
fn a_box_on_a_decimal_grid_touches_no_more_than_it_covers() {
    let grid = PixelGrid::new(SIZE, SIZE, [-25.9, 0.1, 0.0, 38.0, 0.0, -0.1]);
    let placement = layer(&[polygon(&[rectangle([-25.6, 37.1, -25.2, 37.7])])]).place(&grid).unwrap();
    assert_eq!(fractions(&placement.outlines()[0], PixelRule::Touched, SIZE, SIZE).iter().sum::<f64>(), 24.0);
}

#[test]
fn slivers_and_far_vertices_keep_their_area() {
    let sliver = cover(polygon(&[rectangle([1.25, 0.0, 1.25 + 1e-9, 10.0])]), PixelRule::Fraction);
    assert_close(sliver.iter().sum(), 1e-8, 1e-14);
    for far in [1e9, 1e18, 1e300] {
        let wedge = cover(polygon(&[vec![[0.0, 0.0], [far, far], [0.0, far]]]), PixelRule::Fraction);
        assert_close(wedge.iter().sum(), 288.0, 1e-9);
    }
}

#[test]
fn rotated_and_south_up_grids_measure_in_their_own_pixels() {
    let zones = layer(&[polygon(&[rectangle([98.0, 220.0, 104.0, 230.0])])]);
    for transform in [[100.0, 1.2, -1.6, 200.0, 1.6, 1.2], [90.0, 2.0, 0.0, 200.0, 0.0, 2.0]] {
        let placement = zones.place(&PixelGrid::new(SIZE, SIZE, transform)).unwrap();
        assert_close(area(&placement.outlines()[0]), 15.0, 1e-12);
    }
    assert_fails(zones.place(&PixelGrid::new(2, 2, [0.0, 1.0, 1.0, 0.0, 1.0, 1.0])), &["no area"]);
}

#[test]
fn crossings_and_overlaps_are_repaired_and_named() {
    let squares = |a, b| json!({"type": "MultiPolygon", "coordinates": [[rectangle(a)], [rectangle(b)]]});
    let bow_tie = vec![[0.0, 0.0], [3.0, 3.0], [3.0, 0.0], [0.0, 3.0]];
    let with_a_vertex_at_the_crossing_row = vec![[0.0, 0.0], [3.0, 3.0], [3.0, 1.5], [3.0, 0.0], [0.0, 3.0]];
    let placement = place(&[
        squares([1.0, 1.0, 3.0, 3.0], [3.0, 2.0, 5.0, 4.0]),
        polygon(&[bow_tie]),
        polygon(&[with_a_vertex_at_the_crossing_row]),
        squares([0.5, 0.5, 2.5, 2.5], [1.25, 1.25, 3.25, 3.25]),
        squares([0.0, 0.0, 4.0, 4.0], [1.0, 1.0, 2.0, 2.0]),
        polygon(&[rectangle([0.0, 0.0, 4.0, 4.0]), vec![[0.0, 2.0], [2.0, 1.0], [2.0, 3.0]]]),
    ]);
    let areas: Vec<_> = placement.outlines().iter().map(area).collect();
    assert_eq!(areas, [8.0, 4.5, 4.5, 8.0 - 1.25 * 1.25, 16.0, 14.0]);
    assert_eq!(placement.warnings().len(), 1);
    assert!(placement.warnings()[0].starts_with("features 1, 2, 3, 4: "), "{:?}", placement.warnings());
}

#[test]
fn scribbles_are_filled_by_the_even_odd_rule() {
    const SAMPLES: usize = 32;
    let mut rng = StdRng::seed_from_u64(3);
    for on_a_lattice in [false, true].repeat(6) {
        let mut ordinate =
            || if on_a_lattice { f64::from(rng.random_range(-1..10)) } else { rng.random_range(-1.0..9.0) };
        let ring: Ring = (0..20).map(|_| [ordinate(), ordinate()]).collect();
        let fractions = cover(polygon(std::slice::from_ref(&ring)), PixelRule::Fraction);
        for pixel in (0..9 * SIZE).filter(|pixel| pixel % SIZE < 9) {
            let mut sample = |at: usize, step: usize| at as f64 + (step as f64 + rng.random::<f64>()) / SAMPLES as f64;
            let is_inside =
                |i: &usize| holds(&ring, [sample(pixel % SIZE, i % SAMPLES), sample(pixel / SIZE, i / SAMPLES)]);
            let inside = (0..SAMPLES * SAMPLES).filter(is_inside).count();
            assert_close(fractions[pixel], inside as f64 / (SAMPLES * SAMPLES) as f64, 0.03);
        }
    }
}

#[test]
fn a_huge_scribble_ends_with_a_warning() {
    let mut rng = StdRng::seed_from_u64(4);
    let ring: Ring = (0..5000).map(|_| [0; 2].map(|_| rng.random_range(0.0..24.0))).collect();
    let placement = place(&[polygon(&[ring])]);
    assert!(placement.warnings()[0].contains("too intricate"));
    assert!(fractions(&placement.outlines()[0], PixelRule::Fraction, SIZE, SIZE).iter().all(|&share| share <= 1.0));
}

#[test]
fn zones_that_all_miss_are_reported_with_both_extents() {
    let placement = place(&[polygon(&[rectangle([30.0, 30.0, 31.0, 32.0])])]);
    assert!(placement.outlines()[0].is_empty());
    assert!(placement.warnings()[0].contains("(30, 30) to (31, 32), and the raster (0, 0) to (24, 24)"));
}
