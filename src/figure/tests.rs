use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn labels(scale: Scale, low: f64, high: f64) -> String {
    let ticks = scale.fit([low, high].into_iter(), &[]).ticks();
    ticks.into_iter().map(|tick| tick.label).filter(|label| !label.is_empty()).collect::<Vec<_>>().join(" ")
}

fn drawn(x: Scale, y: Scale, series: Series) -> String {
    to_svg("", &[Panel { series: vec![series], ..Panel::new("", x, y) }], PanelSize::default(), None)
}

#[test]
fn ticks_are_round_numbers() {
    assert_eq!(labels(Scale::linear(""), -0.21, 0.7), "−0.2 0.0 0.2 0.4 0.6");
    assert_eq!(labels(Scale::linear(""), 0.0, 3e-7), "0 1×10⁻⁷ 2×10⁻⁷ 3×10⁻⁷");
    assert_eq!(labels(Scale::whole(""), 1.0, 3.0), "1 2 3");
    assert_eq!(labels(Scale::log(""), 0.03, 0.6), "0.05 0.1 0.2 0.5");
    assert_eq!(labels(Scale::log(""), 1e-17, 2.0), "10⁻¹⁵ 10⁻¹⁰ 10⁻⁵ 10⁰");
    assert_eq!(labels(Scale::doubling(""), 256.0, 2048.0), "256 512 1024 2048");
}

#[test]
fn points_land_where_their_values_say() {
    let (x, y) = (Scale::linear("").from(0.0), Scale::log("").from(1.0));
    let svg = drawn(x, y, Series::new(Mark::Dashed, [(0.0, 1.0), (1.0, 100.0), (4.0, 1000.0)]));
    let points = svg.lines().find(|line| line.contains("dasharray")).unwrap().split('"').nth(1).unwrap();
    let numbers: Vec<f64> = points.split([' ', ',']).map(|number| number.parse().unwrap()).collect();
    let [x0, y0, x1, y1, x2, y2] = numbers[..] else { panic!("{points}") };
    assert!(x0 < x2 && y2 < y0);
    assert!(((x1 - x0) / (x2 - x0) - 0.25).abs() < 1e-4 && ((y1 - y0) / (y2 - y0) - 2.0 / 3.0).abs() < 1e-4);
}

#[test]
fn what_an_axis_cannot_show_breaks_the_line() {
    let heights = [1.0, 2.0, f64::NAN, 3.0, 4.0, 0.0, 5.0, 6.0];
    let series = Series::new(Mark::Dashed, (0..).map(f64::from).zip(heights));
    assert_eq!(drawn(Scale::linear(""), Scale::log(""), series.clone()).matches("dasharray").count(), 3);
    assert_eq!(drawn(Scale::linear(""), Scale::linear(""), series).matches("dasharray").count(), 2);
}

fn of_several(series: impl IntoIterator<Item = Series>) -> Panel {
    Panel { series: series.into_iter().collect(), ..Panel::new("", Scale::linear(""), Scale::linear("")) }
}

#[test]
fn a_line_under_another_is_widened_but_not_one_that_is_only_crossed() {
    let line = |slope: f64| Series::new(Mark::Line, (-20..=20).map(|x| (f64::from(x), slope * f64::from(x))));
    let widened = |lines: &[(f64, usize)]| {
        let panel = of_several(lines.iter().map(|&(slope, colour)| line(slope).colour(colour)));
        let svg = to_svg("", &[panel], PanelSize::default(), None);
        Vec::from_iter(["4.6", "7.6"].map(|width| svg.matches(&format!("stroke-width=\"{width}\"")).count()))
    };
    assert_eq!(widened(&[(1.0, 0), (1.0, 1), (1.001, 2)]), [1, 1]);
    assert_eq!(widened(&[(1.0, 0), (-1.0, 1)]), [0, 0]);
    assert_eq!(widened(&[(1.0, 0), (1.0, 0)]), [0, 0]);
}

#[test]
fn only_a_lone_histogram_is_filled() {
    let bars = |colour: usize| Series::new(Mark::Histogram, [(0.0, 1.0), (1.0, 2.0)]).colour(colour);
    let is_filled =
        |count| to_svg("", &[of_several((0..count).map(bars))], PanelSize::default(), None).contains("fill-op");
    assert!(is_filled(1) && !is_filled(2));
}

#[test]
fn residuals_need_an_error_and_a_prediction() {
    let measured = Series::new(Mark::Points, [(0.0, 1.0), (1.0, 2.0), (2.0, 3.0), (3.0, 1.0)]).named("m");
    assert!(of_several([measured.clone().errors([0.5; 4])]).residuals().is_none());
    let panel = of_several([measured.errors([0.5, 0.0, 0.25, 1.0]).against([2.0, 1.0, 2.0])]).residuals().unwrap();
    let points = &panel.series.iter().find(|series| series.name() == "m").unwrap().points;
    assert_eq!(Vec::from_iter(points.iter().map(|point| (point.x, point.y))), [(0.0, -2.0), (2.0, 4.0)]);
}

#[test]
fn text_stays_text() {
    let svg = drawn(Scale::linear("Δₜ"), Scale::linear(""), Series::key(Mark::Line, "<b>&\u{1}"));
    assert!(svg.contains(">&lt;b&gt;&amp; </text>") && svg.contains(">t</tspan>"), "{svg}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_range_has_a_few_distinct_labels(exponent in -250.0..250.0f64, decades in -12.0..1.6f64, kind in 0..3usize) {
        let (low, scale) = (10f64.powf(exponent), [Scale::linear(""), Scale::log(""), Scale::whole("")][kind].clone());
        let text = labels(scale, low, low * 10f64.powf(10f64.powf(decades)));
        let found: Vec<_> = text.split(' ').collect();
        prop_assert!(!text.is_empty() || kind == 2);
        prop_assert!(found.len() <= 9 && found.windows(2).all(|pair| pair[0] != pair[1]), "{}", text);
    }

    #[test]
    fn no_data_puts_a_non_number_on_the_page(
        points in prop::collection::vec([prop::num::f64::ANY; 3], 0..5),
        mark in prop::sample::select(vec![Mark::Joined, Mark::Histogram, Mark::Dotted]),
        x in prop::sample::select(vec![Scale::linear(""), Scale::whole(""), Scale::log(""), Scale::doubling("")]),
        y in prop::sample::select(vec![Scale::linear("").from(0.0), Scale::log("")]),
        limits in [prop::option::of(prop::num::f64::ANY), prop::option::of(prop::num::f64::ANY)],
    ) {
        let mut map = Panel::new("", Scale::linear(""), Scale::log(""));
        let (values, shading) = (points.concat(), Shading::Bar(x.clone()));
        map.heat = Some(HeatMap { x: vec![0.0, 1.0, 3.0], y: vec![1.0], values, shading });
        let series = Series::new(mark, points.iter().map(|point| (point[0], point[1])));
        let mut panel = Panel::new("", x, y);
        panel.y.set_limits(limits[0], limits[1]);
        panel.add(series.errors(points.iter().map(|point| point[2])));
        let svg = to_svg("", &[panel, map], PanelSize::default(), None);
        prop_assert!(!svg.contains("NaN") && !svg.contains("inf") && svg.len() < 100_000);
    }
}
