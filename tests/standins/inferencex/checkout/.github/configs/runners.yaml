mi300x: [mi300x-amds_0, mi300x-amds_1]
h100: [h100-cr_0]
mi355x-disagg: [mi355x-amds_0]
