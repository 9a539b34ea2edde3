//! Cuts polygons at the antimeridian into valid ones. Clipping each ring would leave its pieces joined by bridges.

use crate::geometry::{Point, Polygon, Ring, ring_contains, signed_area};

/// The parts of a polygon whose x is within ±`limit`. Its rings are closed, with the inside on their left.
pub(super) fn within_longitudes(polygon: Polygon, limit: f64) -> Vec<Polygon> {
    // Half a turn of the plane makes the western limit an eastern one, and keeps the winding.
    let turned = |mut polygon: Polygon| {
        polygon.iter_mut().flatten().for_each(|point| *point = point.map(|value| -value));
        polygon
    };
    west_of(polygon, limit).into_iter().flat_map(|part| west_of(turned(part), limit)).map(turned).collect()
}

fn west_of(polygon: Polygon, limit: f64) -> Vec<Polygon> {
    if polygon.iter().flatten().all(|point| point[0] <= limit) {
        return vec![polygon];
    }
    let (whole, crossing): (Vec<_>, Vec<_>) =
        polygon.into_iter().partition(|ring| ring.iter().all(|point| point[0] < limit));
    let mut arcs: Vec<Ring> = crossing.iter().flat_map(|ring| western_arcs(ring, limit)).collect();
    // From where an arc ends, the boundary runs north along the cut to where the next begins.
    arcs.sort_by(|a, b| a[0][1].total_cmp(&b[0][1]));
    let mut by_end: Vec<usize> = (0..arcs.len()).collect();
    by_end.sort_by(|&a, &b| arcs[a][arcs[a].len() - 1][1].total_cmp(&arcs[b][arcs[b].len() - 1][1]));
    let mut next = vec![0; arcs.len()];
    by_end.into_iter().enumerate().for_each(|(rank, arc)| next[arc] = rank);

    let mut parts: Vec<Polygon> = Vec::new();
    for mut arc in 0..arcs.len() {
        let mut shell = Ring::new();
        while !arcs[arc].is_empty() {
            shell.append(&mut arcs[arc]);
            arc = next[arc];
        }
        shell.extend(shell.first().copied());
        shell.dedup();
        if signed_area(&shell) != 0.0 {
            parts.push(vec![shell]);
        }
    }
    for hole in whole {
        let owner = parts.iter_mut().find(|part| hole.iter().take(2).any(|&point| ring_contains(&part[0], point)));
        owner.into_iter().for_each(|part| part.push(hole.clone()));
    }
    parts
}

/// The stretches of a closed ring that lie west of `limit`, each from the cut back to it.
fn western_arcs(ring: &[Point], limit: f64) -> Vec<Ring> {
    let open = &ring[..ring.len() - 1];
    let start = open.iter().position(|point| point[0] >= limit).unwrap_or(0);
    let around: Ring = open[start..].iter().chain(&open[..=start]).copied().collect();
    let mut arcs: Vec<Ring> = Vec::new();
    for side in around.windows(2) {
        let [a, b] = [side[0], side[1]];
        let crossing = || [limit, a[1] + (limit - a[0]) / (b[0] - a[0]) * (b[1] - a[1])];
        match (a[0] < limit, b[0] < limit, arcs.last_mut()) {
            (false, true, _) => arcs.push(vec![crossing(), b]),
            (true, is_west, Some(arc)) => arc.push(if is_west { b } else { crossing() }),
            _ => {}
        }
    }
    arcs
}
