//! Edge lists that could mean two things.

use super::*;

/// Its rows of the lower triangle, with these weights on the edges 1-2, 2-3, …
fn path(weights: &[f64]) -> Vec<Vec<f64>> {
    let row = |i: usize| (0..=i).map(|j| if j + 1 == i { weights[j] } else { 0.0 }).collect();
    (0..=weights.len()).map(row).collect()
}

#[test]
fn each_dialect_gives_its_graph() {
    let cases = [
        ("5 4\n1 2\n2 3\n3 4\n4 5\n", None),
        ("c a path\nc of 5 sites\np edge 5 4\ne 1 2\nc 2 3\ne 2 3\ne 3 4\ne 4 5\n", None),
        ("p edge 5 4\ne 1 2\ne 2 1\ne 2 3\ne 3 2\ne 3 4\ne 4 3\ne 4 5\ne 5 4\n", None),
        ("0 1 {}\n1 2 {'weight': 1}\n2 3 {'color': 'red', 'weight': np.float64(1.0)}\n3 4 {}\n", None),
        ("Source,Target,Type,Weight\n1,2,Undirected,1\n2,3,Undirected,1\n3,4,Undirected,1\n4,5,Undirected,1\n", None),
        ("\"from\" \"to\"\n\"1\" 1 2\n\"2\" 2 3\n\"3\" 3 4\n\"4\" 4 5\n", None),
        (",0,1,2\n0,0,1,1.0\n1,1,2,1.0\n2,2,3,1.0\n3,3,4,1.0\n", None),
        ("0,1,2\n0,1,1.0\n1,2,1.0\n2,3,1.0\n3,4,1.0\n", Some("taken as the header")),
        ("0,1\n1,2\n2,3\n3,4\n", Some("taken as an edge")),
        ("0\t1\n1\t2\n2\t3\n3\t4\n", Some("taken as an edge")),
        ("0 1 2\n1 2 1.0\n2 3 1.0\n3 4 1.0\n4 5 1.0\n", Some("taken as the header")),
        ("level_0,level_1,0\n0,1,1\n1,2,1\n2,3,1\n3,4,1\n", None),
        (",level_0,level_1,0\n0,0,1,1\n1,1,2,1\n2,2,3,1\n3,3,4,1\n", None),
        (",,0\n0,1,1\n1,2,1\n2,3,1\n3,4,1\n", None),
        (",,J\n0,1,1\n1,2,1\n2,3,1\n3,4,1\n", None),
        ("id,neighbour,0\n0,1,1\n1,2,1\n2,3,1\n3,4,1\n", None),
        ("Unnamed: 0,Unnamed: 1,0\n0,1,1\n1,2,1\n2,3,1\n3,4,1\n", None),
        ("index,variable,value\n0,1,1\n1,2,1\n2,3,1\n3,4,1\n", None),
        (",0,1\n3,0,1\n1,1,2\n2,2,3\n0,3,4\n", None),
        ("id,source,target\n0,0,1\n1,1,2\n2,2,3\n3,3,4\n", None),
        ("index,u,v\n0,0,1\n1,1,2\n2,2,3\n3,3,4\n", None),
        ("id,neighbour,weight\n1,2,1\n2,3,1\n3,4,1\n4,5,1\n", None),
        ("source,target,year\n1,2,1\n2,3,1\n3,4,1\n4,5,1\n", Some("`year` was taken for the weights")),
        ("1 2 0.5\n2 3 1\n3 4 1\n4 5 1\n1 2 0.5\n", Some("repeats entries, as for sites 1 and 2")),
        ("5 5\n1 2 0.5\n2 3 1\n3 4 1\n4 5 1\n2 1 0.5\n", Some("--mirror counts them once")),
    ];
    for (text, doubt) in cases {
        let (rows, account) = read_with(text, hints()).unwrap_or_else(|error| panic!("{text}{error}"));
        assert_eq!(rows, path(&[1.0; 4]), "{text}");
        assert_doubt(&account, doubt);
    }
}

#[test]
fn what_could_mean_two_things_names_the_flag_that_decides() {
    let labels = |labels| Hints { labels: Some(labels), ..hints() };
    let tree = "5 4\n1 2\n2 3\n3 4\n1 5\n";
    assert_refused(read(tree), "could be an edge, or announce 5 sites and 4 edges, of which 4 follow: --matrix-labels");
    assert_eq!(read_with(tree, labels(Labels::Header)).unwrap().0[4], [1.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(read_with(tree, labels(Labels::None)).unwrap().0[4], [1.0, 0.0, 0.0, 1.0, 0.0]);
    assert_refused(read("5 9\n1 2\n2 3\n3 4\n1 5\n"), "9 edges, of which 4 follow");
    let bannerless = "4 4 3\n1 2 0.5\n2 3 0.5\n3 4 0.5\n";
    assert_refused(read(bannerless), "could be an edge, or announce 4 sites");
    assert_eq!(read_with(bannerless, labels(Labels::Header)).unwrap().0, path(&[0.5; 3]));
    let numbered = "0,0,1\n1,1,2\n2,2,3\n3,3,4\n4,4,5\n";
    assert_doubt(&read_with(numbered, hints()).unwrap().1, Some("--matrix-labels rows reads it as labels"));
    assert_eq!(read_with(numbered, labels(Labels::Rows)).unwrap().0, path(&[1.0; 5]));
    assert_eq!(read_with(numbered.replace('\n', ",0.5\n"), labels(Labels::Rows)).unwrap().0, path(&[0.5; 5]));
    assert_refused(read(numbered.replace('\n', ",0.5\n") + "5,5,6,0.5\n"), "give --matrix-labels rows");
    let unsorted = "id,u,v\n2,1,2\n1,0,1\n3,2,3\n4,3,4\n5,4,5\n";
    assert_refused(read(unsorted), "could hold sites or label the rows");
    assert_eq!(read_with(unsorted, labels(Labels::Header)).unwrap().0, path(&[1.0, 2.0, 3.0, 4.0, 5.0]));
    assert_eq!(read_with(unsorted, labels(Labels::Both)).unwrap().0, path(&[1.0; 5]));
    let tabbed = "\t\t0\n0\t1\t2\n1\t2\t1\n2\t3\t1\n3\t4\t1\n4\t5\t1\n";
    assert_eq!(read_with(tabbed, labels(Labels::Header)).unwrap().0, path(&[2.0, 1.0, 1.0, 1.0, 1.0]));
    let dated = "u,v,2024\n1,2,1\n2,3,1\n3,4,1\n4,5,1\n";
    assert_eq!(read_with(dated, labels(Labels::Header)).unwrap().0, path(&[1.0; 4]));
    assert_refused(read("0,1,2\n0,1,0\n0,0,1\n0,0,0\n"), "could be a dense matrix or an edge list");

    let format = |format| Hints { format: Some(format), ..hints() };
    let both = "0 1 2\n1 2 3\n2 3 4\n";
    assert_doubt(&read_with(both, hints()).unwrap().1, Some("--matrix-format"));
    assert_eq!(read_with(both, format(MatrixFormat::Dense)).unwrap().0, read(both).unwrap());
    assert_eq!(read_with(both, format(MatrixFormat::Edges)).unwrap().0, path(&[2.0, 3.0, 4.0]));
    assert_refused(read("1 2 1\n2 3 1\n3 4 1\n"), "could be a dense matrix or an edge list; --matrix-format");
    assert_eq!(read("1 2 0.5\n2 3 1\n3 4 1\n"), Ok(path(&[0.5, 1.0, 1.0])));
}

#[test]
fn sites_without_edges_are_doubted_until_the_size_is_given() {
    let text = "1 2\n2 3\n3 4\n4 5\n";
    assert!(read_with(text, hints()).unwrap().1.note.contains("--index-base 0"));
    let from_zero = Hints { index_base: Some(0), ..hints() };
    assert_doubt(&read_with(text, from_zero).unwrap().1, Some("no line names 1 of the sites"));
    let (rows, account) = read_with(text, Hints { size: Some(7), ..from_zero }).unwrap();
    assert_eq!(rows, path(&[0.0, 1.0, 1.0, 1.0, 1.0, 0.0]));
    assert_doubt(&account, None);
}

#[test]
fn bad_edges_are_refused_at_their_line() {
    let cases = [
        ("# vartype=BINARY\n0 1 1\n", "change_vartype"),
        ("source,target,weight\n1,2,\n2,3,\n", "line 2: expected the three fields"),
        (",,u,v\n0,0,1,2\n0,1,2,3\n0,2,3,4\n1,0,4,5\n1,1,5,6\n", "not square"),
        ("p edge 2 1\nn 1 5\ne 1 2\n", "remove the `n` lines"),
        ("p qubo 0 4 4 6\n0 0 1\n", "no graph of spins"),
        ("p edge 4 3\ne 1 2\ne 2 3\n", "announces 3 entries, and 2 follow"),
        ("0 1 {'J': 0.5}\n", "line 1: expected `i j {'weight': value}`"),
        ("source,target\n1,2\na,b\n", "line 3: the sites have names"),
        ("a b 1\nb c 1\nc d 1\nd e 1\ne f 1\n", "the sites have names"),
        ("1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 6\n", "line 5: expected the three fields"),
        ("1 2 1\n2 3 1\n3 4 1\n4 5 1\n2 1 3\n", "not symmetric"),
        ("1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 1e15 1\n", "too large"),
    ];
    for (text, part) in cases {
        assert_refused(read(text), part);
    }
}
