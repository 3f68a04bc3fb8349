//! Headers and row labels that look like values, and values that look like labels.

use super::*;

fn table(text: &str, labels: Option<Labels>) -> Result<(Vec<f64>, Account)> {
    let (table, account) =
        read_table(&spec(&saved(text), ""), Hints { has_weights: true, ..Hints::new("prior", labels) })?;
    Ok((table.into_iter().collect(), account))
}

#[test]
fn vectors_are_a_row_or_a_column() {
    let texts = [
        "1\n-2.5\n",
        "1, -2.5",
        "field\r\n1\r\n-2.5\r\n",
        ",0\n0,1\n1,-2.5\n",
        "0,1\n1,-2.5\n",
        "site,h\n1,1\n2,-2.5\n",
        "h,1,-2.5",
        "site,0\na,1.0\nb,-2.5",
        "Run 3 of 2024\n1\n-2.5",
    ];
    for text in texts {
        assert_eq!(vector(text), Ok(vec![1.0, -2.5]), "{text}");
    }
    assert_eq!(vector(writers::npy("<f8", false, "2,", writers::doubles(&[1.0, -2.5]))), Ok(vec![1.0, -2.5]));
    assert_refused(vector(writers::npy("<f8", false, "2,", writers::doubles(&[1.0, f64::INFINITY]))), "entry 2");
    assert_refused(vector("1,5\n2,5\n"), "a comma separates columns");
    for missing in ["NA", "None", "#DIV/0!", "1.5x", "\"\""] {
        assert_refused(vector(format!("{missing}\n1\n")), "line 1");
    }
}

#[test]
fn a_row_without_values_is_no_header() {
    for text in ["a,NA\nb,1\nc,2\n", ",h\na,NA\nb,1\nc,2\n", "site,h\na,\nb,1\nc,2\n", "site,h\na,nan\nb,1\nc,2\n"] {
        assert_refused(vector(text), "line");
    }
    assert_refused(table("NA,0.5\n1,0.25\n2,0.25\n", None), "--prior-labels");
    assert_refused(table("1,abc\n2,1\n3,1\n", None), "`abc` is not a number");
    assert_refused(table(",0.5,0.5\n1,0.25,0.5\n", None), "empty cell");
    assert_refused(read(",0.25,-0.5\n0.25,0,0.75\n-0.5,0.75,0\n"), "empty cell");
    assert_refused(vector("h\n0,5\n1,25\n"), "a comma separates columns");
}

#[test]
fn a_first_line_that_may_be_a_header_is_doubted_until_the_flag_decides() {
    let cases: [(&str, &[f64], _); 12] = [
        ("0,1\n-1.0,0.5\n1.0,0.5\n", &[-1.0, 0.5, 1.0, 0.5], Some("taken as the header; --prior-labels header")),
        ("0,1\n-1,2\n1,2\n", &[0.0, 1.0, -1.0, 2.0, 1.0, 2.0], Some("taken as values")),
        ("0 1\n-1 2\n", &[0.0, 1.0, -1.0, 2.0], Some("taken as values")),
        ("x w\n2 0 0.9\n5 1 0.1\n", &[0.0, 0.9, 1.0, 0.1], Some("taken as labels")),
        (" 0 1\n0 -1 0.25\n5 1 0.75\n", &[-1.0, 0.25, 1.0, 0.75], Some("taken as labels")),
        ("0,0,0.9\n1,1,0.1\n", &[0.0, 0.0, 0.9, 1.0, 1.0, 0.1], Some("--prior-labels rows")),
        ("Potts prior\n0 1 0.5\n1 0 0.5\n", &[0.0, 1.0, 0.5, 1.0, 0.0, 0.5], Some("taken as values")),
        ("weight,atom\n0.9,0\n0.1,1\n", &[0.0, 0.9, 1.0, 0.1], None),
        ("0,1\n1,2\n2,1\n", &[0.0, 1.0, 1.0, 2.0, 2.0, 1.0], Some("--prior-labels none")),
        ("k,x,w\n1,5,1\n2,6,1\n3,7,1\n", &[1.0, 5.0, 1.0, 2.0, 6.0, 1.0, 3.0, 7.0, 1.0], Some("the first column")),
        ("id,x,w\n1,5,1\n2,6,1\n", &[5.0, 1.0, 6.0, 1.0], None),
        ("Sparse prior\n0 0 2\n1 1 1\n5 5 1\n", &[0.0, 0.0, 2.0, 1.0, 1.0, 1.0, 5.0, 5.0, 1.0], None),
    ];
    for (text, expected, doubt) in cases {
        let (values, account) = table(text, None).unwrap();
        assert_eq!(values, expected, "{text}");
        assert_doubt(&account, doubt);
    }
    let decided: [(_, &[f64]); 4] = [
        (Labels::None, &[0.0, 1.0, 2.0, 0.5]),
        (Labels::Header, &[2.0, 0.5]),
        (Labels::Rows, &[1.0, 0.5]),
        (Labels::Both, &[0.5]),
    ];
    for (labels, expected) in decided {
        let (values, account) = table("0,1\n2.0,0.5\n", Some(labels)).unwrap();
        assert_eq!(values, expected);
        assert_doubt(&account, None);
    }
}

#[test]
fn the_size_tells_whether_a_leading_zero_is_a_value() {
    let file = saved("0\n0.5\n1.5\n");
    let cases: [(_, &[f64], _); 3] = [
        (Some(2), &[0.5, 1.5], None),
        (Some(3), &[0.0, 0.5, 1.5], None),
        (None, &[0.0, 0.5, 1.5], Some("--field-labels")),
    ];
    for (size, expected, doubt) in cases {
        let (values, account) = read_vector(&spec(&file, ""), Hints { size, ..Hints::new("field", None) }).unwrap();
        assert_eq!(values, expected);
        assert_doubt(&account, doubt);
    }
}

#[test]
fn shuffled_rows_are_pointed_out_where_their_order_matters() {
    let ordered = Hints { is_ordered: true, ..Hints::new("field", None) };
    for (text, doubt) in [(",h\n2,0.3\n0,0.1\n1,0.2\n", Some("order of the lines")), (",h\n0,0.3\n2,0.1\n", None)] {
        assert_doubt(&read_vector(&spec(&saved(text), ""), ordered).unwrap().1, doubt);
    }
}
