//! Figures in characters. Series differ by their marks, so they need no colour.

use super::figure::{Curves, Figure, Kind, Show, Strips};
use crate::model::words::duration;
use crate::view::table;

const WIDTH: usize = 60;
/// Rows above the axis. It divides by every number of ticks.
const HEIGHT: usize = 12;
const LINE_MARKS: [char; 8] = ['•', '·', '+', '×', '*', '~', '=', '#'];
const DOT_MARKS: [char; 4] = ['●', '○', '■', '□'];
const LEVELS: [char; 9] = ['_', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn draw(figure: &Figure) -> String {
    let body = match &figure.kind {
        Kind::Curves(curves) => draw_curves(curves),
        Kind::Bars(bars, show) => draw_bars(bars, *show),
        Kind::Strips(strips) => draw_strips(strips),
    };
    format!("{}\n{body}", figure.title)
}

fn draw_curves(curves: &Curves) -> String {
    let (mut grid, mut legend) = ([[' '; WIDTH + 1]; HEIGHT + 1], Vec::new());
    let (mut line_marks, mut dot_marks) = (LINE_MARKS.into_iter().cycle(), DOT_MARKS.into_iter().cycle());
    let place = |share: f64, cells: usize| ((share * cells as f64).round() as usize).min(cells);
    for series in &curves.series {
        let mark = if series.is_line { line_marks.next() } else { dot_marks.next() }.unwrap_or('?');
        legend.push(format!("{mark} {}", series.name));
        for run in curves.runs(series) {
            let joints = run.array_windows().filter(|_| series.is_line).flat_map(|&[[x0, y0], [x1, y1]]| {
                super::numbers::evenly(0.0, 1.0, WIDTH as u32 + 1)
                    .map(move |along| [x0 + along * (x1 - x0), y0 + along * (y1 - y0)])
            });
            joints.chain(run.iter().copied()).for_each(|[x, y]| grid[place(y, HEIGHT)][place(x, WIDTH)] = mark);
        }
    }
    let (x, y, mut x_labels) = (&curves.x, &curves.y, String::new());
    for value in x.axis.ticks() {
        let (label, column) = (x.label(value), place(x.axis.share(value), WIDTH) + 1);
        let room = column.saturating_sub(x_labels.chars().count() + label.chars().count() / 2);
        x_labels += &format!("{:room$}{label}", "");
    }
    let rows = (0..=HEIGHT).rev().map(|row| {
        let label = y.axis.ticks().find(|&value| place(y.axis.share(value), HEIGHT) == row).map(|value| y.label(value));
        let edge = if label.is_some() { '┤' } else { '│' };
        (label.unwrap_or_default(), [edge].iter().chain(&grid[row]).collect())
    });
    let below = [
        format!("└{}", "─".repeat(WIDTH + 1)),
        x_labels,
        format!("{} against {}:  {}", y.name, x.name, legend.join("   ")),
    ];
    let lines: Vec<(String, String)> = rows.chain(below.map(|line| (String::new(), line))).collect();
    let margin = lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
    lines.iter().map(|(label, line)| format!("{label:>margin$} {}\n", line.trim_end())).collect()
}

fn draw_bars(bars: &[(String, f64)], show: Show) -> String {
    let most = bars.iter().map(|(_, value)| *value).fold(f64::MIN_POSITIVE, f64::max);
    let bar = |value: f64| format!("{} {}", "█".repeat((value / most * WIDTH as f64).round() as usize), show(value));
    table::render(2, bars.iter().map(|(name, value)| vec![name.clone(), bar(*value)]))
}

fn draw_strips(strips: &Strips) -> String {
    let strip = |shares: &[f64]| -> String {
        let level =
            |part: &[f64]| (part.iter().sum::<f64>() / part.len() as f64 * (LEVELS.len() - 1) as f64).round() as usize;
        shares
            .chunks(shares.len().div_ceil(WIDTH).max(1))
            .map(|part| LEVELS[level(part).min(LEVELS.len() - 1)])
            .collect()
    };
    let [start, end] = strips.trigger_seconds.map(|seconds| seconds / strips.seconds * WIDTH as f64);
    let marks: String = (0..WIDTH)
        .map(|column| if (start.floor()..end.ceil()).contains(&(column as f64)) { '^' } else { '─' })
        .collect();
    let rows = strips.rows.iter().map(|(name, shares)| vec![name.clone(), strip(shares)]);
    table::render(2, rows.chain([vec!["trigger".to_owned(), format!("{marks} {}", duration(strips.seconds))]]))
}
