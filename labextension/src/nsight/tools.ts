import { Tool } from '../api';
import { ncuIcon, nsysIcon } from '../icons';

export const TOOLS = {
  nsys: { label: 'Nsight Systems', icon: nsysIcon },
  ncu: { label: 'Nsight Compute', icon: ncuIcon }
};

export const ALL_TOOLS = Object.keys(TOOLS) as Tool[];
