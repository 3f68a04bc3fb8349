//! Many ranks and threads on one sample: their results, their shared panels and their messages.

use crate::common::{self, Folder};
use crate::{TAP, assert_same, assert_same_but, on_nodes};

/// Prints rank 0's messages when MPI ends: its own, and ⌈log₂ P⌉ for each of its collective calls.
const COUNT_MESSAGES: &str = r#"
#include <mpi.h>
#include <stdio.h>
static long messages;
static void count(MPI_Comm comm) { int size; PMPI_Comm_size(comm, &size); while (size > 1) messages++, size = (size + 1) / 2; }
typedef MPI_Datatype T;
int MPI_Barrier(MPI_Comm c) { count(c); return PMPI_Barrier(c); }
int MPI_Bcast(void *b, int n, T t, int r, MPI_Comm c) { count(c); return PMPI_Bcast(b, n, t, r, c); }
int MPI_Ibcast(void *b, int n, T t, int r, MPI_Comm c, MPI_Request *q) { count(c); return PMPI_Ibcast(b, n, t, r, c, q); }
int MPI_Allreduce(const void *s, void *r, int n, T t, MPI_Op o, MPI_Comm c) { count(c); return PMPI_Allreduce(s, r, n, t, o, c); }
int MPI_Allgather(const void *s, int n, T t, void *r, int m, T u, MPI_Comm c) { count(c); return PMPI_Allgather(s, n, t, r, m, u, c); }
int MPI_Iallgatherv(const void *s, int n, T t, void *r, const int *m, const int *d, T u, MPI_Comm c, MPI_Request *q) {
    count(c); return PMPI_Iallgatherv(s, n, t, r, m, d, u, c, q); }
int MPI_Reduce_scatter_block(const void *s, void *r, int n, T t, MPI_Op o, MPI_Comm c) { count(c); return PMPI_Reduce_scatter_block(s, r, n, t, o, c); }
int MPI_Isend(const void *b, int n, T t, int d, int g, MPI_Comm c, MPI_Request *q) { messages++; return PMPI_Isend(b, n, t, d, g, c, q); }
int MPI_Finalize(void) { int rank; PMPI_Comm_rank(MPI_COMM_WORLD, &rank); if (!rank) fprintf(stderr, "messages=%ld;\n", messages); return PMPI_Finalize(); }
"#;

/// Nothing can be made in /dev/shm under the program's name.
const NO_SHARED_MEMORY: &str = r#"
#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
int open64(const char *path, int flags, int mode) {
    if (strstr(path, "/dev/shm/semiamp")) { errno = ENOSPC; return -1; }
    return syscall(SYS_openat, -100, path, flags, mode);
}
"#;

fn number_between(text: &str, before: &str, after: &str) -> f64 {
    text.split(before).nth(1).and_then(|rest| rest.split(after).next()).unwrap().trim().parse().unwrap()
}

/// A ring of n sites, with weights that do not repeat.
fn ring(n: usize) -> String {
    (0..n).map(|i| format!("{i} {} {}\n", (i + 1) % n, 0.5 + (i as f64).sin() / 4.0)).collect()
}

#[test]
fn sixty_four_ranks_on_uneven_nodes_equal_one() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 1100 --iterations 3");
    let mut command = folder.command(64, &format!("{job} -o many.h5"));
    common::run(command.env("SEMIAMP_RANKS_PER_NODE", "21").env("OMPI_MCA_mpi_yield_when_idle", "1")).exits(0);
    assert_same(&folder.result(1, &job), &folder.open("many.h5"));
}

#[test]
fn every_kind_of_matrix_is_the_same_on_any_nodes_and_threads() {
    let folder = Folder::new();
    folder.write("ring.txt", ring(300));
    folder.write("ties.txt", format!("{}\n", "1 ".repeat(150)).repeat(150));
    for job in [
        "tap --ensemble hopfield -n 601 --phi 0.6 --beta 0.3 --theta 1 --save-matrix",
        "tap --ensemble sk -n 1030 --beta 0.5 --theta 1 --resolvent iterative --probes 1",
        "tap --ensemble sk -n 1030 --beta 0.5 --theta 1 --resolvent iterative --probes 1 --entries rademacher",
        "tap --ensemble sine -n 3001 --beta 1 --theta 1 --probes 1",
        "tap --ensemble hadamard -n 262144 --beta 1 --theta 1 --probes 1",
        "tap --matrix ring.txt --random-signs --beta 0.3 --theta 1",
        "tap --matrix ring.txt --random-signs --beta 0.3 --theta 1 --resolvent iterative --probes 1",
        "tap --matrix ties.txt --random-signs --beta 0.001 --theta 1",
    ] {
        let job = format!("{job} --iterations 2");
        let alone = folder.result(1, &format!("{job} --threads 1"));
        for (ranks, per_node, threads) in [(5, 2, 3), (1, 1, 128)] {
            on_nodes(&folder, ranks, per_node, &format!("{job} --threads {threads} -o run.h5 --force")).exits(0);
            // Rounding can move the end of a solve by a product.
            assert_same_but(&alone, &folder.open("run.h5"), &["solver_products"]);
        }
    }
}

#[test]
fn panels_and_vectors_travel_in_pieces_under_a_message_limit() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 150 --iterations 2"));
    let mut command = folder.command(5, &format!("{job} -o run.h5"));
    common::run(command.env("SEMIAMP_RANKS_PER_NODE", "2").env("SEMIAMP_MESSAGE_LIMIT", "1000")).exits(0);
    assert_same(&folder.result(1, &job), &folder.open("run.h5"));
}

#[test]
fn ranks_that_cannot_share_memory_keep_their_own_panels() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 150 --iterations 2"));
    let mut command = folder.command(3, &format!("{job} -o run.h5"));
    common::run(command.env("LD_PRELOAD", folder.preloadable(NO_SHARED_MEMORY))).exits(0).says("its own copy");
    assert_same(&folder.result(1, &job), &folder.open("run.h5"));
    assert!(!folder.run(3, &job).exits(0).stderr.contains("its own copy"));
}

#[test]
fn a_sparse_product_exchanges_only_the_sites_at_the_ends_of_a_ring() {
    let folder = Folder::new();
    folder.write("ring.txt", ring(2000));
    let run = folder.result(3, "tap --matrix ring.txt --beta 0.3 --theta 1 --resolvent iterative --no-local-law");
    // Two sites and a few sums, where the whole vector would be 16 kB.
    let per_product = run.scalar("traffic/iterate") / run.scalar("statistics/solver_products");
    assert!((16.0..100.0).contains(&per_product), "{per_product}");
}

#[test]
fn the_cost_model_foretells_the_messages_which_grow_as_log_p() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 1024"));
    let library = folder.preloadable_with(COUNT_MESSAGES, "mpicc");
    let [few, many] = [4, 16].map(|ranks| {
        let [one_sample, two_samples] = [1, 2].map(|samples| {
            let mut command = folder.command(ranks, &format!("{job} --samples {samples} --group-size {ranks}"));
            command.env("LD_PRELOAD", &library).env("SEMIAMP_RANKS_PER_NODE", "1");
            let said = common::run(command.env("OMPI_MCA_mpi_yield_when_idle", "1")).exits(0);
            number_between(&said.stderr, "messages=", ";")
        });
        let counted = two_samples - one_sample;
        let plan = folder.run(1, &format!("{job} --dry-run --ranks {ranks}")).exits(0).stdout;
        let planned = number_between(&plan, "messages:", "from");
        assert!((planned / counted - 1.0).abs() < 0.3, "{planned} against {counted} on {ranks}");
        counted
    });
    assert!(many < 3.0 * few, "{few} and {many}");
}
