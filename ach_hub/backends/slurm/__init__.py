"""The Slurm back end: each server is a job, in an Apptainer container or in the site's modules."""
