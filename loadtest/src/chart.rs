//! Draws the redirect comparisons as an SVG bar chart.

use crate::redirects::Comparison;

const LONGEST_BAR: f64 = 400.0;

pub(crate) fn draw(comparisons: &[Comparison]) -> String {
    let rates =
        comparisons.iter().flat_map(|pair| [pair.linklet.per_second, pair.nginx.per_second]);
    let scale = LONGEST_BAR / rates.fold(1.0, f64::max);
    let mut marks = String::new();
    for (pair, top) in comparisons.iter().zip((68..).step_by(84)) {
        marks += &format!("<text x='20' y='{top}' font-weight='600'>{}</text>\n", pair.workload);
        for (name, speed, colour, y) in [
            ("Linklet", pair.linklet, "#4338ca", top + 10),
            ("nginx", pair.nginx, "#a1a1aa", top + 34),
        ] {
            let (width, line) = (speed.per_second * scale, y + 15);
            marks += &format!(
                "<text x='20' y='{line}'>{name}</text><rect x='80' y='{y}' width='{width:.0}' height='20' rx='3' \
                 fill='{colour}'/><text x='{:.0}' y='{line}'>{speed}</text>\n",
                width + 88.0,
            );
        }
    }
    let height = 60 + 84 * comparisons.len();
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='660' height='{height}' font-family='sans-serif' \
         font-size='14' fill='#18181b'>\n<rect width='100%' height='100%' rx='8' fill='#fff'/>\n\
         <text x='20' y='32' font-size='16'>Redirects a second on one core, and the CPU time of each</text>\n{marks}</svg>\n"
    )
}
