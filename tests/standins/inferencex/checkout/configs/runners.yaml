labels:
  mi300x: [mi300x-amds_00, mi300x-amds_01]
  h100: [h100-cw_00, h100-cr_0]
  cluster:h100-cr: [h100-cr_0]
  mi355x-disagg: [mi355x-amds_06]
  gb200: [gb200-nv_0]
