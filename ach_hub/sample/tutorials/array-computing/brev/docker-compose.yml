services:
  jupyter:
    # This image is built from images/cpu in the ach-hub repository.
    image: ach-hub-cpu:1
    shm_size: 256m
