//! The analysis of a product for a GPU: which kernel suits the rows, and the bands that each fit one dispatch.

use std::ops::Range;
use std::sync::Mutex;

use super::csr::{Rows, runs};
use super::path::{self, Cut};
use super::shader::{Method, Shape};
use super::tuning::Tuning;
use crate::exec::{Region, cut};
use crate::gpu::{Buffer, Gpu, WORK_PER_BYTE};
use crate::{DType, Error, Result};

/// A gather fetches at least this many bytes, however few it wants.
const SECTOR_BYTES: usize = 32;
/// The storage buffers that the merge-path kernels bind. The kernel for even rows has no cuts and no carries.
pub(super) const MERGE_BINDINGS: u32 = 7;
const ROWS_BINDINGS: u32 = 5;
/// One lane may have to add all the carries of a band, four in a turn of a loop that Mesa 22.3 ends at 65,535.
const MAX_SHARES: usize = 1 << 17;
/// A split row gets another lane for each this many carries.
const CARRIES_PER_LANE: usize = 32;
/// A `Cut` or a `Run` of the shaders.
type Record = [u32; 3];

pub(super) struct Plan {
    pub(super) shape: Shape,
    /// The kernel that adds the carries.
    pub(super) finish: Shape,
    /// The columns of B and C in one dispatch.
    pub(super) slab: usize,
    pub(super) bands: Vec<Band>,
    /// Locked while a product records its dispatches, so that no other thread's come between them.
    pub(super) carries: Mutex<Buffer>,
    pub(super) bytes: u64,
}

/// A stretch of the merge path whose entries, and whose rows of C, each fit a binding.
pub(super) struct Band {
    pub(super) span: Range<Cut>,
    /// With the row that goes on in the next band, if one does.
    pub(super) rows: Range<usize>,
    /// The rows of B from the first that an entry names to the last.
    pub(super) reach: Range<usize>,
    pub(super) shares: Option<Table>,
    pub(super) split_rows: Option<Table>,
}

pub(super) struct Table {
    pub(super) buffer: Buffer,
    pub(super) count: u32,
}

/// The elements of `size` bytes that fit a binding wherever they start.
fn room(gpu: &Gpu, size: usize) -> usize {
    (gpu.caps.max_binding - gpu.caps.alignment) as usize / size
}

/// The rows of `width` elements, `stride` apart, that fit a binding.
pub(super) fn rows_in_binding(gpu: &Gpu, dtype: DType, stride: usize, width: usize) -> usize {
    (room(gpu, dtype.size()) - width).checked_div(stride).map_or(usize::MAX, |more| more + 1)
}

/// A step's share of `Launch::work`. Its time goes to memory: an entry of A, and `width` elements of a row of B.
pub(super) fn work_per_step(width: usize, compute: DType) -> u64 {
    (4 + compute.size() + (width * compute.size()).max(SECTOR_BYTES)) as u64 * WORK_PER_BYTE
}

fn check_bindings(gpu: &Gpu, method: Method) -> Result<()> {
    let needed = if matches!(method, Method::Rows { .. }) { ROWS_BINDINGS } else { MERGE_BINDINGS };
    if needed <= gpu.caps.storage_buffers {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "this sparse product binds {needed} storage buffers, and the device allows {}; open it with a \
         `max_storage_buffers_per_shader_stage` of {MERGE_BINDINGS} or more, or let `Device::Auto` use the CPU",
        gpu.caps.storage_buffers
    )))
}

impl Plan {
    /// For a B of `width` columns, at least 1.
    pub(super) fn new(gpu: &Gpu, tuning: Tuning, matrix: Rows<'_>, width: usize, compute: DType) -> Result<Plan> {
        let workgroup_size = tuning.workgroup_size.min(1 << gpu.caps.workgroup_size.ilog2());
        let tuning = Tuning { workgroup_size, team_size: tuning.team_size.min(workgroup_size), ..tuning };
        let vector = if width.is_multiple_of(4) { 4 } else { 1 };
        let column_lanes = (width / vector).min(tuning.team_size as usize).next_power_of_two() as u32;
        let teams = Shape { method: Method::Merge, workgroup_size, column_lanes, vector: vector as u32, compute };

        let (grid, room) = (gpu.caps.workgroups as usize, room(gpu, compute.size()));
        let slab = width.min(room / 4 * 4).min(grid * column_lanes as usize * vector);
        // The fixed bound, since a band's end decides the order in which a row is added up.
        let by_work = gpu.caps.work_per_submit / work_per_step(slab, compute);
        // A band's entries and offsets are bound from a multiple of `alignment` elements.
        let mut steps = by_work.clamp(1, room as u64 - gpu.caps.alignment) as usize;
        let mut max_rows = rows_in_binding(gpu, compute, width, slab);

        let (shape, share) = match for_even_rows(tuning, teams, matrix, path::longest_unsplit(steps)) {
            Some(shape) => {
                max_rows = max_rows.min(grid * shape.per_workgroup() as usize);
                (shape, None)
            }
            None => {
                let (shape, share) = for_any_rows(gpu, tuning, teams, matrix, width);
                let by_bindings = (room / slab).min(room / 4);
                let shares = by_bindings.min(grid * shape.per_workgroup() as usize).min(MAX_SHARES);
                steps = steps.min(shares * (share - path::longest_unsplit(share)));
                (shape, Some(share))
            }
        };

        check_bindings(gpu, shape.method)?;

        let (mut bands, mut carries) = (Vec::new(), Carries::default());
        for span in spans(matrix.offsets, steps, max_rows) {
            bands.push(Band::new(gpu, matrix, span, share, &mut carries)?);
        }
        let entry_lanes = lanes(carries.most_in_row / CARRIES_PER_LANE, workgroup_size / column_lanes);
        let finish = Shape { method: Method::Rows { entry_lanes, rows_per_team: 1 }, ..teams };
        let carries = gpu.allocate((carries.most_in_band * slab * compute.size()) as u64)?;
        let tables = bands.iter().flat_map(|band| band.shares.iter().chain(&band.split_rows));
        let bytes = carries.size() + tables.map(|table| table.buffer.size()).sum::<u64>();
        Ok(Plan { shape, finish, slab, bands, carries: Mutex::new(carries), bytes })
    }
}

/// The merge path in stretches of at most `steps`, each within `max_rows` rows.
pub(super) fn spans(offsets: &[u32], steps: usize, max_rows: usize) -> impl Iterator<Item = Range<Cut>> {
    let whole = path::whole(offsets);
    let length = path::steps_of(&whole);
    let point = move |step: usize| path::advance(offsets, whole.clone(), step, path::longest_unsplit(steps));
    let span_of = move |region: &Region| point(region.0[0].start)..point(region.0[0].end);
    let is_too_long = move |span: Range<Cut>| path::steps_of(&span) > steps || rows_of(offsets, &span).len() > max_rows;
    let measured = span_of.clone();
    let regions = cut(&[length], move |region| is_too_long(measured(region)).then_some(0));
    // A region within a short row is empty, since both its ends fall back to the row's start.
    regions.map(move |region| span_of(&region)).filter(|span| span.start != span.end)
}

/// With the row that goes on past the end, if one does.
fn rows_of(offsets: &[u32], span: &Range<Cut>) -> Range<usize> {
    span.start.row as usize..span.end.row as usize + usize::from(span.end.splits_row(offsets))
}

/// The greatest power of two within `wanted`, from 1 to `most`.
fn lanes(wanted: usize, most: u32) -> u32 {
    1 << wanted.clamp(1, most as usize).ilog2()
}

/// A team for each row, if the rows' lengths suit that and none is longer than `longest_allowed`.
fn for_even_rows(tuning: Tuning, teams: Shape, matrix: Rows<'_>, longest_allowed: usize) -> Option<Shape> {
    let longest = runs(matrix.offsets).map(|run| run.len()).max().unwrap_or(0);
    let mean = matrix.columns.len().div_ceil((matrix.offsets.len() - 1).max(1));
    let entry_lanes = lanes(mean / tuning.entries_per_lane as usize, tuning.team_size / teams.column_lanes);
    // A team takes four entries a lane in one turn, so shorter rows cost as much.
    let by_skew = mean.max(4).saturating_mul(tuning.skew as usize);
    let limit = by_skew.min((tuning.longest_even_row * entry_lanes) as usize).min(longest_allowed);
    let method = Method::Rows { entry_lanes, rows_per_team: tuning.rows_per_team };
    (longest <= limit).then_some(Shape { method, ..teams })
}

/// A merge-path kernel, and the steps in each of its shares.
fn for_any_rows(gpu: &Gpu, tuning: Tuning, teams: Shape, matrix: Rows<'_>, width: usize) -> (Shape, usize) {
    // Each invocation of the scan keeps its terms, two tails of two words' room each, and a word of marks.
    let room = (gpu.caps.workgroup_bytes / teams.workgroup_size - 4) / teams.compute.size() as u32;
    let items = tuning.scan_items.min(room.saturating_sub(4));
    if width == 1 && items > 0 {
        return (Shape { method: Method::Scan { items }, ..teams }, (items * teams.workgroup_size) as usize);
    }
    let steps = matrix.offsets.len() + matrix.columns.len();
    let share = steps / (tuning.invocations / teams.column_lanes).max(1) as usize;
    (teams, share.clamp(tuning.min_share as usize, tuning.max_share as usize))
}

/// How many carries the bands have.
#[derive(Default)]
struct Carries {
    most_in_band: usize,
    most_in_row: usize,
}

impl Band {
    fn new(gpu: &Gpu, matrix: Rows<'_>, span: Range<Cut>, share: Option<usize>, carries: &mut Carries) -> Result<Band> {
        let rows = rows_of(matrix.offsets, &span);
        let columns = &matrix.columns[span.start.entry as usize..span.end.entry as usize];
        let (first, end) = columns.iter().fold((u32::MAX, 0), |(first, end), &at| (first.min(at), end.max(at + 1)));
        let reach = first.min(end) as usize..end as usize;
        let mut band = Band { span, rows, reach, shares: None, split_rows: None };
        let Some(share) = share else { return Ok(band) };

        let (mut cuts, mut split_rows, mut carried) = (Vec::<Record>::new(), Vec::<Record>::new(), 0);
        for cut in path::cuts(matrix.offsets, band.span.clone(), share) {
            if cut != band.span.start && cut.splits_row(matrix.offsets) {
                match split_rows.last_mut() {
                    Some([row, _, end]) if *row == cut.row => *end += 1,
                    _ => split_rows.push([cut.row, carried, carried + 1]),
                }
                carried += 1;
            }
            cuts.push([cut.row, cut.entry, carried]);
        }
        let longest = split_rows.iter().map(|[_, first, end]| end - first).max().unwrap_or(0);
        carries.most_in_band = carries.most_in_band.max(carried as usize);
        carries.most_in_row = carries.most_in_row.max(longest as usize);

        let table = |records: &[Record], count: usize| {
            gpu.upload(bytemuck::cast_slice(records)).map(|buffer| Table { buffer, count: count as u32 })
        };
        band.shares = Some(table(&cuts, cuts.len() - 1)?);
        band.split_rows = (carried > 0).then(|| table(&split_rows, split_rows.len())).transpose()?;
        Ok(band)
    }
}
