//! `--plot`: one chart for each limit, of its use over time.

use super::Report;
use anyhow::Result;
use jiff::Timestamp;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const FITS: RGBColor = RGBColor(70, 120, 180);
const OVER: RGBColor = RGBColor(215, 70, 30);
const GRID: RGBColor = RGBColor(228, 228, 228);
const FONT: &str = "sans-serif";
const DAY_S: f64 = 86_400.0;
/// A plot longer than this is labelled with the time of day.
const LONG_S: f64 = 120.0;
/// The seconds between its labels.
const STEPS_S: [f64; 10] = [30.0, 60.0, 120.0, 300.0, 900.0, 1800.0, 3600.0, 10_800.0, 21_600.0, 43_200.0];

/// The axis of time, which runs in seconds from the first message.
struct Axis {
    end_s: f64,
    marks: Vec<(f64, String)>,
    title: String,
}

impl Axis {
    fn new(first: &str, end_s: f64) -> Result<Self> {
        if end_s <= LONG_S {
            let marks = plotters::coord::types::RangedCoordf64::from(0.0..end_s).key_points(10);
            let marks =
                marks.into_iter().map(|at_s| (at_s, ((at_s * 1e6).round() / 1e6).to_string())).collect();
            return Ok(Self { end_s, marks, title: format!("seconds from {first}") });
        }
        let start: Timestamp = first.parse()?;
        let step_s = STEPS_S
            .into_iter()
            .find(|step_s| end_s / step_s <= 10.0)
            .unwrap_or((end_s / 8.0 / DAY_S).ceil() * DAY_S);
        let form = match step_s {
            ..60.0 => "%H:%M:%S",
            _ if end_s <= DAY_S => "%H:%M",
            ..DAY_S => "%d %b %H:%M",
            _ => "%Y-%m-%d",
        };
        let start_s = start.as_duration().as_secs_f64();
        let times = (0..).map(|count| ((start_s / step_s).ceil() + f64::from(count)) * step_s);
        let mark = |time_s: f64| {
            Ok((time_s - start_s, Timestamp::from_second(time_s as i64)?.strftime(form).to_string()))
        };
        let marks = times.take_while(|time_s| time_s - start_s <= end_s).map(mark).collect::<Result<_>>()?;
        Ok(Self { end_s, marks, title: format!("time of day, UTC, from {}", start.strftime("%Y-%m-%d")) })
    }
}

impl Report {
    pub fn plot(&self) -> Result<String> {
        let mut svg = String::new();
        let page = SVGBackend::with_string(&mut svg, (1100, 40 + 300 * self.limits.len() as u32))
            .into_drawing_area();
        page.fill(&WHITE)?;
        let columns = (0..self.limits.len()).flat_map(|limit| self.timeline.columns(limit));
        let axis = Axis::new(&self.first, columns.map(|column| column.1).fold(0.001, f64::max))?;
        let panels = page.titled(&self.subject(), (FONT, 22))?.split_evenly((self.limits.len(), 1));
        panels.iter().enumerate().try_for_each(|(index, panel)| self.plot_limit(index, panel, &axis))?;
        page.present()?;
        drop((panels, page));
        Ok(svg)
    }

    fn plot_limit(&self, index: usize, panel: &DrawingArea<SVGBackend, Shift>, axis: &Axis) -> Result<()> {
        let limit = &self.limits[index];
        let ((word, count), percent) = (self.effect(limit), limit.peak_use.percent);
        let top = percent.max(100) as f64;
        let mut chart = ChartBuilder::on(panel)
            .caption(format!("{}: {word} {count}; peak use {percent}%", limit.title()), (FONT, 18))
            .margin(12)
            .margin_right(170)
            .x_label_area_size(45)
            .y_label_area_size(75)
            .build_cartesian_2d(0.0..axis.end_s, 0.0..top * 1.12)?;
        (chart.configure_mesh().max_light_lines(0).bold_line_style(GRID).label_style((FONT, 14)))
            .x_labels(0)
            .y_labels(6)
            .y_label_formatter(&|percent| format!("{percent:.0}%"))
            .x_desc(&axis.title)
            .y_desc("use")
            .draw()?;
        let label = (FONT, 14).into_text_style(panel).pos(Pos::new(HPos::Center, VPos::Top));
        for (at_s, text) in &axis.marks {
            chart.draw_series([PathElement::new([(*at_s, 0.0), (*at_s, top * 1.12)], GRID)])?;
            let ((x, y), (left, above)) = (chart.backend_coord(&(*at_s, 0.0)), panel.get_base_pixel());
            panel.draw_text(text, &label, (x - left, y - above + 8))?;
        }

        let columns = || {
            self.timeline
                .columns(index)
                .map(|(from, to, needed)| (from, to, needed.min(limit.peak_use.needed)))
        };
        let colour = |needed: u64| if needed > limit.size { OVER } else { FITS };
        // The outline keeps a bar visible that is narrower than a pixel.
        for filled in [true, false] {
            chart.draw_series(columns().map(|(from, to, needed)| {
                let style = ShapeStyle { filled, ..colour(needed).into() };
                Rectangle::new([(from, 0.0), (to, 100.0 * needed as f64 / limit.size as f64)], style)
            }))?;
        }
        let over = columns().filter(|column| column.2 > limit.size);
        chart.draw_series(
            over.map(|(from, to, _)| Circle::new((from.midpoint(to), top * 1.07), 3, OVER.filled())),
        )?;
        chart.draw_series([PathElement::new([(0.0, 100.0), (axis.end_s, 100.0)], BLACK.stroke_width(2))])?;
        let key = [
            (format!("\u{25cf} {word}"), OVER),
            ("\u{25a0} fits".into(), FITS),
            ("\u{2014} the limit".into(), BLACK),
        ];
        for (row, (text, colour)) in (0..).zip(key) {
            panel.draw_text(&text, &(FONT, 16).into_font().color(&colour), (945, 50 + 22 * row))?;
        }
        Ok(())
    }
}
