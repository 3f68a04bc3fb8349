/* The peer of the dense resolvent: times ScaLAPACK's pdpotrf and pdpotri on 3I - J for a Wigner-like J.
 * Usage: scalapack N BLOCK PROCESS_ROWS. Prints the seconds. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void Cblacs_get(int, int, int *);
void Cblacs_gridinit(int *, const char *, int, int);
void Cblacs_gridinfo(int, int *, int *, int *, int *);
int numroc_(int *, int *, int *, int *, int *);
void descinit_(int *, int *, int *, int *, int *, int *, int *, int *, int *, int *);
void pdpotrf_(const char *, int *, double *, int *, int *, int *, int *, size_t);
void pdpotri_(const char *, int *, double *, int *, int *, int *, int *, size_t);

static int global_index(int local, int block, int process, int processes) {
    return (local / block * processes + process) * block + local % block;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int ranks, rank, context, row, column, zero = 0, one = 1, descriptor[9], factored, inverted;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int n = atoi(argv[1]), block = atoi(argv[2]), grid_rows = atoi(argv[3]), grid_columns = ranks / grid_rows;
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "Row", grid_rows, grid_columns);
    Cblacs_gridinfo(context, &grid_rows, &grid_columns, &row, &column);
    int rows = numroc_(&n, &block, &row, &zero, &grid_rows);
    int columns = numroc_(&n, &block, &column, &zero, &grid_columns);
    int stride = rows + 8; /* Not a power of two, which would slow BLAS down. */
    descinit_(descriptor, &n, &n, &block, &block, &zero, &zero, &context, &stride, &factored);

    /* Only the lower triangle is read, so the entries need not be symmetric. */
    double *a = malloc(sizeof(double) * stride * columns);
    srand48(rank);
    for (int j = 0; j < columns; j++)
        for (int i = 0; i < rows; i++) {
            int diagonal = global_index(i, block, row, grid_rows) == global_index(j, block, column, grid_columns);
            a[(size_t)j * stride + i] = 3.0 * diagonal + (drand48() - 0.5) * sqrt(12.0 / n);
        }

    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    pdpotrf_("L", &n, a, &one, &one, descriptor, &factored, 1);
    pdpotri_("L", &n, a, &one, &one, descriptor, &inverted, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("%.3f\n", MPI_Wtime() - start);
    MPI_Finalize();
    return factored != 0 || inverted != 0;
}
