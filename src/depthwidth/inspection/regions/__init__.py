"""Every activation region of a ReLU network on a line or in a plane, in exact arithmetic."""

from depthwidth.inspection.regions.partition import Partition, most_regions, partition
from depthwidth.inspection.regions.slices import Slice
from depthwidth.inspection.regions.walk import MAX_REGIONS, TooManyRegions

__all__ = ["MAX_REGIONS", "Partition", "Slice", "TooManyRegions", "most_regions", "partition"]
